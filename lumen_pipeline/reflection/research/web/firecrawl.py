"""Firecrawl, which searches and also reads whole pages."""

import re
from collections.abc import Mapping

from lumen_pipeline.core.settings.search import FirecrawlSettings
from lumen_pipeline.reflection.research.web.http import Endpoint
from lumen_pipeline.reflection.research.web.provider import RESULTS, Page, Unanswered, pages_in, plain

ERRORS = {402: "the account is out of credit"}
IMAGE = re.compile(r"!\[[^\[\]\n]*\]\([^()\n]*\)")
LINK = re.compile(r"\[([^\[\]\n]*)\]\((?:[^()\n]|\([^()\n]*\))*\)")


class Firecrawl:
    name = "firecrawl"

    def __init__(self, settings: FirecrawlSettings, timeout: float) -> None:
        self._endpoint = Endpoint(settings.base_url, timeout, ERRORS, settings.api_key_env)

    def search(self, query: str) -> list[Page]:
        data = self._data("/v2/search", {"query": query, "limit": RESULTS, "sources": ["web"]})
        # A group with no results may be absent. Version 1 gave a bare list.
        return pages_in(data.get("web", []) if isinstance(data, dict) else data, "description")

    def read(self, page: Page) -> Page:
        """The page in full, fetched by Firecrawl, with its links as plain words."""
        data = self._data("/v2/scrape", {"url": page.url, "formats": ["markdown"], "onlyMainContent": True})
        fields = data if isinstance(data, dict) else {}
        about = fields.get("metadata")
        status = about.get("statusCode") if isinstance(about, dict) else None
        text = LINK.sub(r"\1", IMAGE.sub("", plain(fields.get("markdown")))).strip()
        if not text or (isinstance(status, int) and status >= 400):
            raise Unanswered("it could not read a page")
        return Page(page.url, page.title, text)

    def _data(self, path: str, body: Mapping[str, object]) -> object:
        reply = self._endpoint.post(path, body)
        if reply.get("success") is not True:
            raise Unanswered("it reported a failure")
        return reply.get("data")
