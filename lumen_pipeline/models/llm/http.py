"""What the two HTTP back ends share."""

import re
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Any, Self
from urllib.parse import urlsplit

from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.llm.backend import BackendStopped, Reply

RETRIES = 4
LONGEST_RETRY_SECONDS = 120

SPENDING_CODE = re.compile("spend_limit|insufficient_quota|billing|credit_balance|budget_exceeded")
# Anthropic sends the first two as a plain 400, and OpenRouter the last as a 403.
SPENDING_MESSAGE = re.compile(r"credit balance is too low|reached your specified [\w ]*limit|key limit exceeded", re.I)
MODERATION = re.compile("moderation|flagged|content.policy|content.filter|guardrail", re.I)


@dataclass(frozen=True, slots=True)
class ServerError:
    """An error as a server reports it. The message may quote the request, so it is matched but never shown."""

    status: int
    code: str | None
    message: str = field(default="", repr=False)
    is_flagged: bool = False
    """True if it says which input a moderator flagged, or why."""

    @classmethod
    def read(cls, status: int, code: str | None, body: object) -> Self:
        """Parse an error. `body` is the `error` member of the response, in whatever shape it came."""
        fields = body if isinstance(body, dict) else {"message": body}
        metadata = fields.get("metadata")
        is_flagged = isinstance(metadata, dict) and bool(metadata.keys() & {"reasons", "flagged_input", "patterns"})
        return cls(status, code, str(fields.get("message") or ""), is_flagged)

    @property
    def detail(self) -> str:
        return f"{self.status} {self.code}" if self.code and self.code.isidentifier() else str(self.status)

    @property
    def is_moderation(self) -> bool:
        """Whether a 403 is about the text of this call, and not about the key."""
        return self.status == 403 and (self.is_flagged or bool(MODERATION.search(f"{self.code} {self.message}")))

    @property
    def is_spending_limit(self) -> bool:
        return self.status == 402 or bool(SPENDING_CODE.search(self.detail) or SPENDING_MESSAGE.search(self.message))


def client_options(base_url: str | None) -> dict[str, Any]:
    """Return options that send text only to the named address: no redirects, and no proxy for loopback."""
    options: dict[str, Any] = {"follow_redirects": False, "event_hooks": {"response": [_refuse_long_waits]}}
    return options | ({"trust_env": False} if base_url and _is_loopback(base_url) else {})


def host_of(url: object) -> str:
    """Return the host and port for a message, without the password that an address may hold."""
    return urlsplit(str(url)).netloc.rpartition("@")[2]


def is_private(url: str) -> bool:
    """Return True for an address on this machine or in a private network."""
    host = urlsplit(url).hostname or ""
    try:
        return not ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".local", ".localhost", ".lan", ".internal", ".home.arpa"))


def failure(host: str, model: str, error: ServerError) -> Reply:
    """Return the reply that an HTTP error stands for, once the SDK has used up its retries."""
    status, detail = error.status, error.detail
    if error.is_moderation:
        return Reply("refused", detail=detail)
    if error.is_spending_limit:
        raise BackendStopped(f"the account at {host} has no credit left, or has reached its spending limit ({detail})")
    if status in (401, 403):
        raise LumenError(f"{host} refused the API key ({detail})")
    if status in (404, 405) or status < 400:
        raise LumenError(
            f"{host} does not serve the model {model} at that address ({detail}): check [llm] in lumen.toml"
        )
    if status in (429, 503, 529):
        return Reply("busy", detail=detail)
    if status == 413 or "context" in detail:
        return Reply("too_long", detail=detail)
    return Reply("rejected" if status in (400, 422) else "error", detail=detail)


def unreachable(host: str) -> LumenError:
    return LumenError(f"the LLM at {host} cannot be reached; what it has answered so far is kept")


def _refuse_long_waits(response: Any) -> None:
    """Stop the SDK from obeying a long `retry-after`, as a run that sleeps for hours holds the home's lock."""
    wait = response.headers.get("retry-after", "")
    if wait.isdecimal() and int(wait) > LONGEST_RETRY_SECONDS:
        response.headers["x-should-retry"] = "false"


def _is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
