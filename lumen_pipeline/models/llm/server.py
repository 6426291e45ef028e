"""Ollama, llama-server, OpenAI, and any other server that speaks OpenAI's protocol."""

import os
from typing import Any

import openai
from openai.types.chat import ChatCompletion

from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.llm import http
from lumen_pipeline.models.llm.backend import Reply
from lumen_pipeline.models.llm.calls import Call
from lumen_pipeline.models.llm.task import estimate_tokens
from lumen_pipeline.rows.usage import CallOutcome
from lumen_pipeline.settings.llm import ServerSettings

OUTCOMES: dict[str | None, CallOutcome] = {"stop": "answered", "length": "truncated", "content_filter": "refused"}
EMBEDDING_SECONDS = 600
MOST_CHARACTERS_IN_A_TOKEN = 6
SMALLEST_SERVER_CONTEXT = 1000


class Server:
    def __init__(self, settings: ServerSettings) -> None:
        self._settings = settings
        variable = settings.key_variable
        if variable and not os.environ.get(variable):
            raise LumenError(f"{http.host_of(settings.base_url)} needs a key: set {variable}")
        self._client = _connect(settings.base_url, os.environ[variable] if variable else None, settings.timeout_seconds)
        self._limit_name = "max_tokens"

    def complete(self, call: Call) -> Reply:
        host, limit_name = http.host_of(self._settings.base_url), self._limit_name
        try:
            return _reply(call, self._client.chat.completions.create(**self._parameters(call, limit_name)))
        except openai.APIStatusError as error:
            # OpenAI's newer models know the limit only by a name that Ollama ignores.
            if error.param == limit_name == "max_tokens" and error.code == "unsupported_parameter":
                self._limit_name = "max_completion_tokens"
                return self.complete(call)
            return http.failure(host, str(self._settings.model), error.status_code, _code(error))
        except openai.APITimeoutError:
            return Reply("timeout")
        except openai.APIConnectionError:
            raise http.unreachable(host) from None
        except (ValueError, TypeError, AttributeError, IndexError):  # a web page, in place of a completion
            return Reply("malformed")

    def _parameters(self, call: Call, limit_name: str) -> dict[str, Any]:
        hosted = self._settings.key_variable is not None
        # A hosted service compiles and caches each schema, and its reasoning models refuse a temperature.
        schema = call.task.schema if hosted else call.counted_schema
        return {
            "model": self._settings.model,
            "messages": [{"role": "system", "content": call.task.system}, {"role": "user", "content": call.text}],
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "result", "strict": True, "schema": schema},
            },
            limit_name: call.max_tokens,
            **({} if hosted else {"temperature": 0}),
            **({"reasoning_effort": self._settings.effort} if self._settings.effort else {}),
        }


def embed(base_url: str, model: str, texts: list[str]) -> list[list[float]]:
    """No key is sent, so this can never run up a bill."""
    host = http.host_of(base_url)
    try:
        with _connect(base_url, None, EMBEDDING_SECONDS) as client:
            rows = client.embeddings.create(model=model, input=texts, encoding_format="float").data
    except openai.APIStatusError as error:
        raise LumenError(f"{host} gave no embeddings for the model {model} (status {error.status_code})") from None
    except openai.APIConnectionError:
        raise LumenError(f"the embedding server at {host} cannot be reached") from None
    except (ValueError, TypeError, AttributeError):
        rows = []
    if len(rows) != len(texts):
        raise LumenError(f"{host} gave {len(rows)} embeddings for {len(texts)} texts")
    return [row.embedding for row in sorted(rows, key=lambda row: row.index)]


def _connect(base_url: str, key: str | None, timeout: int) -> openai.OpenAI:
    return openai.OpenAI(
        base_url=base_url,
        api_key=key or "none",  # or the SDK would send OPENAI_API_KEY
        max_retries=http.RETRIES,
        timeout=openai.Timeout(timeout, connect=10),
        http_client=openai.DefaultHttpxClient(**http.client_options(base_url)),
    )


def _code(error: openai.APIStatusError) -> str | None:
    """llama-server repeats the status as the code, and names the cause in the type."""
    return error.code if error.code and not error.code.isdigit() else error.type


def _reply(call: Call, completion: ChatCompletion) -> Reply:
    choice, usage = completion.choices[0], completion.usage
    text = choice.message.content or ""
    outcome = "refused" if choice.message.refusal else OUTCOMES.get(choice.finish_reason, "malformed")
    if usage is None:
        return Reply(outcome, text, call.input_tokens, estimate_tokens(text))
    # Ollama drops what does not fit its context, and only the count shows it.
    if SMALLEST_SERVER_CONTEXT < usage.prompt_tokens < len(call.task.system + call.text) / MOST_CHARACTERS_IN_A_TOKEN:
        outcome = "too_long"
    return Reply(outcome, text, usage.prompt_tokens, usage.completion_tokens)
