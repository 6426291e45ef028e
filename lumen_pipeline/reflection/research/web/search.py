"""A search: the cache, then the enabled providers in their order."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from datetime import datetime

from lumen_pipeline.core.rows.findings import WebOutcome
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.reflection.research.web.allowance import QUERIES, take_turn
from lumen_pipeline.reflection.research.web.cache import Kept, WebCache
from lumen_pipeline.reflection.research.web.firecrawl import Firecrawl
from lumen_pipeline.reflection.research.web.privacy import Privacy, Withheld
from lumen_pipeline.reflection.research.web.provider import Page, Provider, Unanswered
from lumen_pipeline.reflection.research.web.searxng import SearXNG
from lumen_pipeline.reflection.research.web.tavily import Tavily
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.tombstone_filter import TombstoneFilter
from lumen_pipeline.store.tombstones import Tombstones

USED_UP = f"Lumen sends at most {QUERIES} queries a minute"


@dataclass(frozen=True, slots=True)
class Source:
    page: Page
    provider: str
    retrieved_at: datetime


@dataclass(frozen=True, slots=True)
class Searched:
    status: WebOutcome
    """`nothing` only when every provider answered, and had nothing."""
    query: str = ""
    sources: Sequence[Source] = ()
    problems: Sequence[str] = ()
    """They hold no text of the question or of a reply."""


class Web:
    """One serves one question, or one tick."""

    def __init__(self, home: Home, clock: Callable[[], datetime] = utc_now, unasked: bool = False) -> None:
        """A search that nobody asked for leaves out the pages that would bring forgotten words back."""
        self._home, self._clock, self._unasked = home, clock, unasked
        self._screen = TombstoneFilter(Tombstones(home).all() if unasked else ())
        self._settings = home.settings()
        self.privacy = Privacy(home, self._settings)
        search = self._settings.search
        self._firecrawl = Firecrawl(search.firecrawl, search.timeout_seconds)
        in_order: list[tuple[Provider, bool]] = [
            (SearXNG(search.searxng, search.timeout_seconds), search.searxng.enabled),
            (Tavily(search.tavily, search.timeout_seconds), search.tavily.enabled),
            (self._firecrawl, search.firecrawl.enabled),
        ]
        self._providers = [provider for provider, enabled in in_order if enabled]

    def search(self, question: str) -> Searched:
        """No query leaves but through here, so none leaves unscreened or uncounted."""
        if not self._providers:
            return Searched("off")
        try:
            query = self.privacy.query_for(question)
        except Withheld as why:
            return Searched("withheld", problems=[str(why)])
        cache = WebCache(self._home, self._clock())
        key = (query.casefold().rstrip("?. "), self._settings.search.model_dump(), self._unasked)
        failures: list[tuple[str, Unanswered]] = []
        if not (kept := cache.get(*key)):
            if not take_turn(self._home, self._clock()):
                return Searched("limited", query, problems=[USED_UP])
            if kept := self._first_answer(query, failures):
                cache.put(kept, *key)
        sources = self._with_whole_pages(kept, cache, failures) if kept else []
        problems = list(dict.fromkeys(f"{name}: {failure}" for name, failure in failures))
        if sources or not failures:
            return Searched("found" if sources else "nothing", query, sources, problems)
        return Searched("limited" if all(each.limited for _, each in failures) else "failed", query, (), problems)

    def _first_answer(self, query: str, failures: list[tuple[str, Unanswered]]) -> Kept | None:
        for provider in self._providers:
            try:
                if pages := self._screened(provider.search(query)):
                    return Kept(provider=provider.name, retrieved_at=self._clock(), pages=pages)
            except Unanswered as failure:
                failures.append((provider.name, failure))
        return None

    def _with_whole_pages(self, found: Kept, cache: WebCache, failures: list[tuple[str, Unanswered]]) -> list[Source]:
        """The excerpts stay: a page may have changed since it was indexed, or may not be readable."""
        settings, batches = self._settings.search.firecrawl, [found]
        for page in found.pages[: settings.pages if settings.enabled else 0]:
            try:
                batches.append(cache.get(page.url, self._unasked) or self._read(page, cache))
            except Unanswered as failure:
                failures.append((self._firecrawl.name, failure))
        return [Source(page, batch.provider, batch.retrieved_at) for batch in batches for page in batch.pages]

    def _read(self, page: Page, cache: WebCache) -> Kept:
        if not take_turn(self._home, self._clock()):
            raise Unanswered(f"a page was not read, as {USED_UP}", limited=True)
        pages = self._screened([self._firecrawl.read(page)])
        kept = Kept(provider=self._firecrawl.name, retrieved_at=self._clock(), pages=pages)
        cache.put(kept, page.url, self._unasked)
        return kept

    def _screened(self, pages: Sequence[Page]) -> list[Page]:
        return [page for page in pages if not self._screen.matches_within(astuple(page), self._clock())]
