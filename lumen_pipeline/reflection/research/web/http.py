"""One request to a provider. It is the only place where the web package touches the network."""

import json
import logging
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import httpx2

from lumen_pipeline.models.llm.http import client_options
from lumen_pipeline.reflection.research.web.provider import Unanswered
from lumen_pipeline.sources.secrets import REPLACEMENT

LARGEST_REPLY = 4_000_000
SHORTEST_KEY = 8  # a shorter one is a stand-in, and would match ordinary words
COMMON_ERRORS = {401: "it refused the key", 429: "it is limiting requests"}

# The client logs each address, and SearXNG's holds the query.
logging.getLogger("httpx2").addFilter(lambda record: "/search?q=" not in record.getMessage())


@dataclass(frozen=True, slots=True)
class Endpoint:
    base_url: str
    timeout: float
    errors: Mapping[int, str]
    """What this provider means by a status."""
    key_variable: str = ""

    def get(self, path: str, parameters: Mapping[str, str]) -> dict[str, Any]:
        return self._call("GET", path, params=parameters)

    def post(self, path: str, body: Mapping[str, object]) -> dict[str, Any]:
        return self._call("POST", path, json=body)

    def _call(self, method: str, path: str, **content: Any) -> dict[str, Any]:
        key = self._key()
        headers = {"accept": "application/json", "user-agent": "Lumen"}
        headers |= {"authorization": f"Bearer {key}"} if key else {}
        deadline = time.monotonic() + self.timeout
        try:
            with (
                httpx2.Client(timeout=self.timeout, headers=headers, **client_options(self.base_url)) as client,
                client.stream(method, self.base_url + path, **content) as response,
            ):
                self._check(response.status_code)
                text = _read(response, deadline)
        # The client's own messages may quote the address or a header.
        except httpx2.TimeoutException:
            raise Unanswered("it did not answer in time") from None
        except (httpx2.HTTPError, httpx2.InvalidURL):
            raise Unanswered("it cannot be reached, or broke off") from None
        try:
            reply = json.loads(without_key(text, key))
        except (ValueError, RecursionError):
            reply = None
        if not isinstance(reply, dict):
            raise Unanswered("its reply is not a JSON object")
        return reply

    def _key(self) -> str:
        key = key_in(self.key_variable)
        if self.key_variable and not key:
            raise Unanswered(f"{self.key_variable} is not set")
        if not (key.isascii() and key.isprintable()):
            raise Unanswered(f"{self.key_variable} holds characters that no key has")
        return key

    def _check(self, status: int) -> None:
        if status != 200:
            otherwise = "it redirects elsewhere: check base_url" if 300 <= status < 400 else "it reported an error"
            reason = {**COMMON_ERRORS, **self.errors}.get(status, otherwise)
            raise Unanswered(f"{reason} ({status})", limited=status == 429)


def key_in(variable: str) -> str:
    return os.environ.get(variable, "").strip() if variable else ""


def without_key(text: str, key: str) -> str:
    return text.replace(key, REPLACEMENT) if len(key) >= SHORTEST_KEY else text


def _read(response: httpx2.Response, deadline: float) -> str:
    """The client's timeout starts again with every byte, so a server that drips would never meet it."""
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > LARGEST_REPLY:
            raise Unanswered("its reply is too large")
        if time.monotonic() > deadline:
            raise Unanswered("it did not answer in time")
    return body.decode("utf-8-sig", errors="replace")
