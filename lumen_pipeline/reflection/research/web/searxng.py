"""SearXNG, a metasearch server that one can run oneself."""

import re

from lumen_pipeline.core.settings.search import ProviderSettings
from lumen_pipeline.reflection.research.web.http import Endpoint
from lumen_pipeline.reflection.research.web.provider import Page, Unanswered, pages_in

ERRORS = {401: "it wants a login", 403: "it refused: add json to search.formats in its settings.yml"}
# To SearXNG "!important" names an engine, ":fr" a language and "<3" a timeout.
OPERATOR = re.compile(r"(?<!\S)[!:<]+")


class SearXNG:
    name = "searxng"

    def __init__(self, settings: ProviderSettings, timeout: float) -> None:
        self._endpoint = Endpoint(settings.base_url, timeout, ERRORS)

    def search(self, query: str) -> list[Page]:
        reply = self._endpoint.get("/search", {"q": OPERATOR.sub("", query), "format": "json"})
        pages = pages_in(reply.get("results"), "content")
        if not pages and reply.get("unresponsive_engines"):
            raise Unanswered("its engines did not answer")
        return pages
