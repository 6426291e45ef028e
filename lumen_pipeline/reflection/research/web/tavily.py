"""Tavily, a hosted search service."""

from lumen_pipeline.core.settings.search import TavilySettings
from lumen_pipeline.reflection.research.web.http import Endpoint
from lumen_pipeline.reflection.research.web.provider import RESULTS, Page, pages_in

ERRORS = dict.fromkeys((432, 433), "the account has reached its plan's limit")


class Tavily:
    name = "tavily"

    def __init__(self, settings: TavilySettings, timeout: float) -> None:
        self._endpoint = Endpoint(settings.base_url, timeout, ERRORS, settings.api_key_env)

    def search(self, query: str) -> list[Page]:
        reply = self._endpoint.post("/search", {"query": query, "max_results": RESULTS, "search_depth": "basic"})
        return pages_in(reply.get("results"), "content")
