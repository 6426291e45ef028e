"""Claude, through Anthropic's SDK."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

import anthropic
import httpx2
from anthropic.types import Message
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from anthropic.types.messages import MessageBatch, MessageBatchResult

from lumen_pipeline.core.rows.runs import CallOutcome
from lumen_pipeline.core.settings.llm import AnthropicSettings
from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.llm import http
from lumen_pipeline.models.llm.backend import BackendStopped, BatchesRefused, Reply
from lumen_pipeline.models.llm.calls import Call

# No tools and no stop sequences are sent, so any other reason, `pause_turn` too, leaves a reply of no use.
OUTCOMES: dict[str | None, CallOutcome] = {
    "end_turn": "answered",
    "max_tokens": "truncated",
    "model_context_window_exceeded": "too_long",
    "refusal": "refused",
}
CLOCK_SKEW = timedelta(minutes=10)
MIN_TIMEOUT_SECONDS, SLOWEST_TOKENS_A_SECOND = 600, 35
# With these a server says that it did nothing, and will do nothing if asked again. So does a redirect.
REFUSALS = (400, 403, 404, 405, 410, 413, 415, 422, 501)


class Claude:
    def __init__(self, settings: AnthropicSettings) -> None:
        self._settings = settings
        base_url = settings.base_url or os.environ.get("ANTHROPIC_BASE_URL") or None
        transport = anthropic.DefaultHttpxClient(**http.client_options(base_url))
        try:
            self._client = anthropic.Anthropic(
                base_url=base_url, max_retries=http.RETRIES, http_client=transport, open_telemetry=False
            )
        except anthropic.CredentialsError as error:
            raise LumenError(f"set ANTHROPIC_API_KEY, or fix the profile that Anthropic's SDK reads: {error}") from None
        if not (self._client.api_key or self._client.auth_token or self._client.credentials):
            raise LumenError("the anthropic back end needs a key: set ANTHROPIC_API_KEY")
        self._host = http.host_of(self._client.base_url)

    def complete(self, call: Call) -> Reply:
        # Without a timeout of its own, the SDK refuses a call whose reply may take over ten minutes.
        timeout = anthropic.Timeout(max(MIN_TIMEOUT_SECONDS, call.max_tokens / SLOWEST_TOKENS_A_SECOND), connect=5)
        try:
            return _reply(self._client.messages.create(**self._parameters(call), timeout=timeout))
        except anthropic.APIStatusError as error:
            return self._failure(error)
        except anthropic.APITimeoutError:
            return Reply("timeout")
        except anthropic.APIConnectionError:
            raise http.unreachable(self._host) from None
        except (ValueError, TypeError, AttributeError):  # a gateway's page, in place of a message
            return Reply("malformed")

    def submit(self, calls: Mapping[str, Call]) -> str:
        """Create a batch and return its id. Only "busy" is retried: after any other failure the batch may exist."""
        requests: list[Any] = [{"custom_id": name, "params": self._parameters(call)} for name, call in calls.items()]
        batches = self._client.with_options(max_retries=0).messages.batches
        with self._batch_errors(), self._batch_refusals():
            for attempt in range(http.RETRIES):
                try:
                    return self._id_of(batches.create(requests=requests))
                except (anthropic.RateLimitError, anthropic.OverloadedError) as error:
                    self._failure(error)
                    time.sleep(0.5 * 3**attempt)
            return self._id_of(batches.create(requests=requests))

    def find(self, submitted_at: datetime, size: int) -> str | None:
        """Return the id of a batch that a crash left unrecorded. A wrong guess is harmless: no custom id matches."""
        since = submitted_at.replace(tzinfo=UTC)
        found = []
        with self._batch_errors(), self._batch_refusals():
            for batch in self._client.messages.batches.list(limit=100):  # newest first
                if batch.created_at < since - CLOCK_SKEW:
                    break
                if sum(batch.request_counts.model_dump().values()) == size and batch.created_at < since + CLOCK_SKEW:
                    found.append((abs(batch.created_at - since), batch.id))
        return min(found)[1] if found else None

    def collect(self, batch_id: str) -> dict[str, Reply] | None:
        """Return the replies by custom id, or None while the batch is under way."""
        batches = self._client.messages.batches
        with self._batch_errors():
            try:
                batch = batches.retrieve(batch_id)
                if batch.processing_status != "ended":
                    return None
                entries = batches.results(batch_id) if batch.results_url and not batch.archived_at else ()
                return {entry.custom_id: _batch_reply(entry.result) for entry in entries}
            except anthropic.NotFoundError:
                return {}

    def _parameters(self, call: Call) -> MessageCreateParamsNonStreaming:
        parameters: MessageCreateParamsNonStreaming = {
            "model": self._settings.model,
            "max_tokens": call.max_tokens,
            "system": [{"type": "text", "text": call.task.system, "cache_control": {"type": "ephemeral"}}],
            "messages": [{"role": "user", "content": call.text}],
            "output_config": {
                "format": {"type": "json_schema", "schema": anthropic.transform_schema(call.task.schema)}
            },
        }
        if self._settings.effort != "unset":
            parameters["output_config"]["effort"] = self._settings.effort
        return parameters

    def _id_of(self, batch: MessageBatch) -> str:
        if not batch.id:  # the SDK does not validate what a gateway sends
            raise BatchesRefused(f"{self._host} took no batch")
        return batch.id

    def _failure(self, error: anthropic.APIStatusError) -> Reply:
        return http.failure(self._host, self._settings.model, _server_error(error))

    @contextmanager
    def _batch_refusals(self) -> Iterator[None]:
        try:
            yield
        except anthropic.APIStatusError as error:
            cause = _server_error(error)
            if (cause.status in REFUSALS or cause.status < 400) and not cause.is_spending_limit:
                raise BatchesRefused(f"{self._host} took no batch ({cause.detail})") from None
            raise
        except AttributeError:  # a gateway's page, in place of a batch
            raise BatchesRefused(f"{self._host} took no batch") from None

    @contextmanager
    def _batch_errors(self) -> Iterator[None]:
        try:
            yield
        except anthropic.APIStatusError as error:
            raise BackendStopped(
                f"{self._host} failed to handle a batch ({self._failure(error).detail}); "
                "llm.anthropic.batch_from = 0 does without batches"
            ) from None
        except anthropic.APIConnectionError:
            raise http.unreachable(self._host) from None
        except (httpx2.TransportError, ValueError):
            raise BackendStopped(f"the results of a batch broke off on their way from {self._host}") from None


def _server_error(error: anthropic.APIStatusError) -> http.ServerError:
    body = error.body.get("error") if isinstance(error.body, dict) else None
    return http.ServerError.read(error.status_code, error.error_code or error.type, body)


def _reply(message: Message) -> Reply:
    usage = message.usage
    read, written = usage.cache_read_input_tokens or 0, usage.cache_creation_input_tokens or 0
    text = "".join(block.text for block in message.content if block.type == "text")
    outcome = OUTCOMES.get(message.stop_reason, "malformed")
    return Reply(outcome, text, usage.input_tokens + read + written, usage.output_tokens, read, written)


def _batch_reply(result: MessageBatchResult) -> Reply:
    if result.type == "succeeded":
        return _reply(result.message)
    if result.type == "errored" and result.error.error.type == "invalid_request_error":
        error = http.ServerError(400, result.error.error.type, result.error.error.message or "")
        return Reply("unprocessed" if error.is_spending_limit else "rejected", detail=result.error.error.type)
    return Reply("unprocessed", detail=result.type)
