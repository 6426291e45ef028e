"""What the two HTTP back ends share."""

from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.llm.backend import Reply, Stopped

RETRIES = 4
LONGEST_RETRY_SECONDS = 120


def client_options(base_url: str | None) -> dict[str, Any]:
    """Text goes to the address that was named: not where it redirects, nor through a proxy to this same machine."""
    options: dict[str, Any] = {"follow_redirects": False, "event_hooks": {"response": [_refuse_long_waits]}}
    return options | ({"trust_env": False} if base_url and _is_loopback(base_url) else {})


def host_of(url: object) -> str:
    """Fit for a message: without the password that an address may hold."""
    return urlsplit(str(url)).netloc.rpartition("@")[2]


def failure(host: str, model: str, status: int, code: str | None) -> Reply:
    """The reply that an HTTP error stands for, once the SDK has used up its retries."""
    detail = f"{status} {code}" if code and code.isidentifier() else str(status)
    if status == 402 or "spend_limit" in detail or code == "insufficient_quota":
        raise Stopped(f"the account at {host} has reached its spending limit ({detail})")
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
    """The SDKs obey `retry-after`, and a run that sleeps for hours holds the home's lock."""
    wait = response.headers.get("retry-after", "")
    if wait.isdecimal() and int(wait) > LONGEST_RETRY_SECONDS:
        response.headers["x-should-retry"] = "false"


def _is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
