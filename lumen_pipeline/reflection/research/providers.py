"""The web search providers: SearXNG, Tavily and Firecrawl.

`Endpoint` is the only code in this package that touches the network. All that a provider returns is untrusted, and is
cleaned here.
"""

import json
import logging
import os
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol
from urllib.parse import quote, urlsplit

import httpx2

from lumen_pipeline.core.settings.search import FirecrawlSettings, ProviderSettings, TavilySettings
from lumen_pipeline.models.llm.http import client_options
from lumen_pipeline.sources.secrets import REPLACEMENT, remove_secrets

# The client logs each address, and SearXNG's holds the query.
logging.getLogger("httpx2").addFilter(lambda record: "/search?q=" not in record.getMessage())

RESULTS = 5
TITLE_CHARACTERS, TEXT_CHARACTERS, URL_CHARACTERS = 200, 60_000, 2000
# Terminal escapes, marks that turn text around or hide it, and halves of characters, which no file can hold.
UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ufeff\ud800-\udfff\U000e0000-\U000e007f]"
)
HOST = re.compile(r"[\w.:-]+")

MAX_REPLY_BYTES = 4_000_000
MIN_KEY_LENGTH = 8  # a shorter one is a stand-in, and would match ordinary words
COMMON_ERRORS = {401: "it refused the key", 429: "it is limiting requests"}

SEARXNG_ERRORS = {401: "it wants a login", 403: "it refused: add json to search.formats in its settings.yml"}
# To SearXNG "!important" names an engine, ":fr" a language and "<3" a timeout.
OPERATOR = re.compile(r"(?<!\S)[!:<]+")

TAVILY_ERRORS = dict.fromkeys((432, 433), "the account has reached its plan's limit")

FIRECRAWL_ERRORS = {402: "the account is out of credit"}
IMAGE = re.compile(r"!\[[^\[\]\n]*\]\([^()\n]*\)")
LINK = re.compile(r"\[([^\[\]\n]*)\]\((?:[^()\n]|\([^()\n]*\))*\)")


@dataclass(frozen=True, slots=True)
class Page:
    """A web page. Anyone may have written any of it."""

    url: str
    title: str
    text: str
    """The provider's excerpt, or the whole page."""


class ProviderError(Exception):
    """A provider gave no usable reply. The message holds nothing that was sent or received but a status."""

    def __init__(self, reason: str, limited: bool = False) -> None:
        super().__init__(reason)
        self.limited = limited


class Provider(Protocol):
    name: str

    def search(self, query: str) -> list[Page]:
        """Return the results. The list is empty only if the provider says so; any failure raises `ProviderError`."""


@dataclass(frozen=True, slots=True)
class Endpoint:
    """A provider's JSON API."""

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
            raise ProviderError("it did not answer in time") from None
        except (httpx2.HTTPError, httpx2.InvalidURL):
            raise ProviderError("it cannot be reached, or broke off") from None
        try:
            reply = json.loads(without_key(text, key))
        except (ValueError, RecursionError):
            reply = None
        if not isinstance(reply, dict):
            raise ProviderError("its reply is not a JSON object")
        return reply

    def _key(self) -> str:
        key = key_in(self.key_variable)
        if self.key_variable and not key:
            raise ProviderError(f"{self.key_variable} is not set")
        if not (key.isascii() and key.isprintable()):
            raise ProviderError(f"{self.key_variable} holds characters that no key has")
        return key

    def _check(self, status: int) -> None:
        if status != 200:
            otherwise = "it redirects elsewhere: check base_url" if 300 <= status < 400 else "it reported an error"
            reason = {**COMMON_ERRORS, **self.errors}.get(status, otherwise)
            raise ProviderError(f"{reason} ({status})", limited=status == 429)


def pages_in(results: object, text_field: str) -> list[Page]:
    """Return the results that have a citable address. If none has, that is a failure and not "nothing found"."""
    if not isinstance(results, list):
        raise ProviderError("its reply has no list of results")
    pages: dict[str, Page] = {}
    for result in results:
        if len(pages) < RESULTS and isinstance(result, dict) and (url := _address(result.get("url"))):
            title = " ".join(clean_text(result.get("title"), TITLE_CHARACTERS).split())
            pages.setdefault(url, Page(url, title, clean_text(result.get(text_field))))
    if results and not pages:
        raise ProviderError("none of its results has a web address")
    return list(pages.values())


def clean_text(value: object, longest: int = TEXT_CHARACTERS) -> str:
    """Return a provider's text, shortened and without unprintable characters or secrets."""
    text = UNPRINTABLE.sub("", value[:longest]).strip() if isinstance(value, str) else ""
    return remove_secrets([text])[0]


def site_of(url: str) -> str:
    return (urlsplit(url).hostname or "").removeprefix("www.")


def key_in(variable: str) -> str:
    return os.environ.get(variable, "").strip() if variable else ""


def without_key(text: str, key: str) -> str:
    return text.replace(key, REPLACEMENT) if len(key) >= MIN_KEY_LENGTH else text


class SearXNG:
    """A metasearch server that one can run oneself."""

    name = "searxng"

    def __init__(self, settings: ProviderSettings, timeout: float) -> None:
        self._endpoint = Endpoint(settings.base_url, timeout, SEARXNG_ERRORS)

    def search(self, query: str) -> list[Page]:
        reply = self._endpoint.get("/search", {"q": OPERATOR.sub("", query), "format": "json"})
        pages = pages_in(reply.get("results"), "content")
        if not pages and reply.get("unresponsive_engines"):
            raise ProviderError("its engines did not answer")
        return pages


class Tavily:
    """A hosted search service."""

    name = "tavily"

    def __init__(self, settings: TavilySettings, timeout: float) -> None:
        self._endpoint = Endpoint(settings.base_url, timeout, TAVILY_ERRORS, settings.api_key_env)

    def search(self, query: str) -> list[Page]:
        reply = self._endpoint.post("/search", {"query": query, "max_results": RESULTS, "search_depth": "basic"})
        return pages_in(reply.get("results"), "content")


class Firecrawl:
    """A hosted service that searches and also reads whole pages."""

    name = "firecrawl"

    def __init__(self, settings: FirecrawlSettings, timeout: float) -> None:
        self._endpoint = Endpoint(settings.base_url, timeout, FIRECRAWL_ERRORS, settings.api_key_env)

    def search(self, query: str) -> list[Page]:
        data = self._data("/v2/search", {"query": query, "limit": RESULTS, "sources": ["web"]})
        # A group with no results may be absent. Version 1 gave a bare list.
        return pages_in(data.get("web", []) if isinstance(data, dict) else data, "description")

    def read(self, page: Page) -> Page:
        """Return the whole page, fetched by Firecrawl, with its links as plain words."""
        data = self._data("/v2/scrape", {"url": page.url, "formats": ["markdown"], "onlyMainContent": True})
        fields = data if isinstance(data, dict) else {}
        about = fields.get("metadata")
        status = about.get("statusCode") if isinstance(about, dict) else None
        text = LINK.sub(r"\1", IMAGE.sub("", clean_text(fields.get("markdown")))).strip()
        if not text or (isinstance(status, int) and status >= 400):
            raise ProviderError("it could not read a page")
        return Page(page.url, page.title, text)

    def _data(self, path: str, body: Mapping[str, object]) -> object:
        reply = self._endpoint.post(path, body)
        if reply.get("success") is not True:
            raise ProviderError("it reported a failure")
        return reply.get("data")


def _address(url: object) -> str | None:
    """Return a web address with nothing in it that could end a Markdown link, an HTML attribute or a line."""
    if not isinstance(url, str) or len(url) > URL_CHARACTERS or UNPRINTABLE.search(url):
        return None
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        return None
    if parts.scheme not in ("http", "https") or not HOST.fullmatch(parts.netloc):
        return None
    return quote(parts.geturl(), safe="%/:?#&=+,;@~")


def _read(response: httpx2.Response, deadline: float) -> str:
    """Read a reply within the size limit and the deadline. The client's own timeout restarts with every byte."""
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise ProviderError("its reply is too large")
        if time.monotonic() > deadline:
            raise ProviderError("it did not answer in time")
    return body.decode("utf-8-sig", errors="replace")
