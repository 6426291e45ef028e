"""Ollama, llama-server, OpenAI, and any other server that speaks OpenAI's protocol."""

import os
from typing import Any
from urllib.parse import urlsplit

import openai
from openai.types.chat import ChatCompletion

from lumen_pipeline.core.rows.runs import CallOutcome
from lumen_pipeline.core.settings.llm import OPENAI_HOST, ServerSettings
from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.llm import http
from lumen_pipeline.models.llm.backend import Reply
from lumen_pipeline.models.llm.calls import Call
from lumen_pipeline.models.llm.task import estimate_tokens

OUTCOMES: dict[str | None, CallOutcome] = {"stop": "answered", "length": "truncated", "content_filter": "refused"}
EMBEDDING_SECONDS = 600
MAX_CHARACTERS_IN_A_TOKEN = 6
SMALLEST_SERVER_CONTEXT = 1000


class Server:
    def __init__(self, settings: ServerSettings) -> None:
        self._settings = settings
        variable = settings.key_variable
        if variable and not os.environ.get(variable):
            raise LumenError(f"{http.host_of(settings.base_url)} needs a key: set {variable}")
        self._client = _connect(settings.base_url, os.environ[variable] if variable else None, settings.timeout_seconds)
        self._limit_name = "max_tokens"
        self._takes_temperature = not _is_openai(settings.base_url)  # whose reasoning models refuse one

    def complete(self, call: Call) -> Reply:
        parameters = self._parameters(call)
        try:
            completion = self._client.chat.completions.create(**parameters)
            # OpenRouter reports what fails after its headers were sent in the body of a 200.
            if isinstance(body := getattr(completion, "error", None), dict) and int(body.get("code", 0)) >= 400:
                return self._failure(http.ServerError.read(int(body["code"]), None, body))
            return _reply(call, completion)
        except openai.APIStatusError as error:
            cause = http.ServerError.read(error.status_code, _code(error), error.body)
            # OpenAI's newer models know the limit only by a name that Ollama ignores.
            if error.param == "max_tokens" and error.param in parameters and error.code == "unsupported_parameter":
                self._limit_name = "max_completion_tokens"
                return self.complete(call)
            names_temperature = "temperature" in f"{error.param} {cause.message}".lower()
            if cause.status in (400, 422) and names_temperature and "temperature" in parameters:
                self._takes_temperature = False
                return self.complete(call)
            return self._failure(cause)
        except openai.APITimeoutError:
            return Reply("timeout")
        except openai.APIConnectionError:
            raise http.unreachable(http.host_of(self._settings.base_url)) from None
        except (ValueError, TypeError, AttributeError, IndexError):  # a web page, in place of a completion
            return Reply("malformed")

    def _failure(self, error: http.ServerError) -> Reply:
        return http.failure(http.host_of(self._settings.base_url), str(self._settings.model), error)

    def _parameters(self, call: Call) -> dict[str, Any]:
        settings = self._settings
        # A hosted service compiles and caches each schema. A paid one on a private address is a gateway to such.
        hosted = settings.key_variable and (settings.output_price or not http.is_private(settings.base_url))
        schema = call.task.schema if hosted else call.counted_schema
        return {
            "model": settings.model,
            "messages": [{"role": "system", "content": call.task.system}, {"role": "user", "content": call.text}],
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "result", "strict": True, "schema": schema},
            },
            self._limit_name: call.max_tokens,
            **({"temperature": 0} if self._takes_temperature else {}),
            **({"reasoning_effort": settings.effort} if settings.effort else {}),
        }


def embed(base_url: str, model: str, texts: list[str]) -> list[list[float]]:
    """Return a server's vector for each text. No key is sent, so this can never run up a bill."""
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


class _OtherServersClient(openai.OpenAI):
    """A client that leaves out the headers of OPENAI_ORG_ID, OPENAI_PROJECT_ID and OPENAI_CUSTOM_HEADERS."""

    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        return {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": self.user_agent}


def _is_openai(base_url: str) -> bool:
    """Return True for OpenAI's own address, or one of its regional ones."""
    return f".{urlsplit(base_url).hostname}".endswith(f".{OPENAI_HOST}")


def _connect(base_url: str, key: str | None, timeout: int) -> openai.OpenAI:
    client = openai.OpenAI if _is_openai(base_url) else _OtherServersClient
    return client(
        base_url=base_url,
        api_key=key or "none",  # or the SDK would send OPENAI_API_KEY
        max_retries=http.RETRIES,
        timeout=openai.Timeout(timeout, connect=10),
        http_client=openai.DefaultHttpxClient(**http.client_options(base_url)),
    )


def _code(error: openai.APIStatusError) -> str | None:
    """Return the error's code. llama-server repeats the status as the code, and names the cause in the type."""
    return error.code if error.code and not error.code.isdigit() else error.type


def _reply(call: Call, completion: ChatCompletion) -> Reply:
    choice, usage = completion.choices[0], completion.usage
    text = choice.message.content or ""
    outcome = "refused" if choice.message.refusal else OUTCOMES.get(choice.finish_reason, "malformed")
    if usage is None:
        return Reply(outcome, text, call.input_tokens, estimate_tokens(text))
    # Ollama drops what does not fit its context, and only the count shows it.
    if SMALLEST_SERVER_CONTEXT < usage.prompt_tokens < len(call.task.system + call.text) / MAX_CHARACTERS_IN_A_TOKEN:
        outcome = "too_long"
    return Reply(outcome, text, usage.prompt_tokens, usage.completion_tokens)
