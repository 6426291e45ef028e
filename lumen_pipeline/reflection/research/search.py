"""Search the web: through the privacy filter, the cache and the rate limit, then each enabled provider in turn."""

import json
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from datetime import datetime, timedelta
from pathlib import Path

from pydantic import BaseModel, ValidationError

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.reflection.research.privacy import PrivacyFilter, Withheld
from lumen_pipeline.reflection.research.providers import Firecrawl, Page, Provider, ProviderError, SearXNG, Tavily
from lumen_pipeline.reflection.research.rows import WebOutcome
from lumen_pipeline.store.atomic import write_text
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.tombstone_filter import TombstoneFilter
from lumen_pipeline.store.tombstones import Tombstones

QUERIES, WINDOW = 10, timedelta(minutes=1)

RATE_LIMITED = f"Lumen sends at most {QUERIES} queries a minute"

LIFETIME = timedelta(hours=1)


@dataclass(frozen=True, slots=True)
class Source:
    page: Page
    provider: str
    retrieved_at: datetime


@dataclass(frozen=True, slots=True)
class SearchResult:
    status: WebOutcome
    """`nothing` only if every provider answered and had no result."""
    query: str = ""
    sources: Sequence[Source] = ()
    problems: Sequence[str] = ()
    """These hold no text of the question or of a reply."""


class CachedPages(BaseModel):
    provider: str
    retrieved_at: datetime
    pages: Sequence[Page]


class WebCache:
    """What the providers answered in the last hour. A file is named by a hash and holds no query.

    Create one for each search. `lumen forget` removes the whole folder.
    """

    def __init__(self, home: Home, now: datetime) -> None:
        self._folder = home.cache / "web"
        self._now = now
        self._tombstones = Tombstones(home)
        self._tombstone_count = len(self._tombstones.all())

    def get(self, *key: object) -> CachedPages | None:
        return self._fresh(self._file(key))

    def put(self, cached: CachedPages, *key: object) -> None:
        self.sweep()
        write_text(self._file(key), cached.model_dump_json())
        # A `forget` that began after this search did may have emptied the folder already.
        if len(self._tombstones.all()) != self._tombstone_count:
            self._file(key).unlink(missing_ok=True)

    def sweep(self) -> None:
        """Delete the expired files."""
        for path in self._folder.glob("*.json"):
            if not self._fresh(path):
                path.unlink(missing_ok=True)

    def _fresh(self, path: Path) -> CachedPages | None:
        try:
            cached = CachedPages.model_validate_json(path.read_bytes())
        except (FileNotFoundError, ValidationError):
            return None
        return cached if abs(self._now - cached.retrieved_at) < LIFETIME else None

    def _file(self, key: object) -> Path:
        return self._folder / f"{content_hash(key, length=32)}.json"


class WebSearch:
    """The web search of one question, or of one tick."""

    def __init__(self, home: Home, clock: Callable[[], datetime] = utc_now, unasked: bool = False) -> None:
        """An `unasked` search leaves out the pages that would bring forgotten words back."""
        self._home, self._clock, self._unasked = home, clock, unasked
        self._filter = TombstoneFilter(Tombstones(home).all() if unasked else ())
        self._settings = home.settings()
        self.privacy = PrivacyFilter(home, self._settings)
        search = self._settings.search
        self._firecrawl = Firecrawl(search.firecrawl, search.timeout_seconds)
        in_order: list[tuple[Provider, bool]] = [
            (SearXNG(search.searxng, search.timeout_seconds), search.searxng.enabled),
            (Tavily(search.tavily, search.timeout_seconds), search.tavily.enabled),
            (self._firecrawl, search.firecrawl.enabled),
        ]
        self._providers = [provider for provider, enabled in in_order if enabled]

    def search(self, question: str) -> SearchResult:
        """Search for a question. Every query leaves through here, so each is filtered and counted."""
        if not self._providers:
            return SearchResult("off")
        try:
            query = self.privacy.query_for(question)
        except Withheld as why:
            return SearchResult("withheld", problems=[str(why)])
        cache = WebCache(self._home, self._clock())
        key = (query.casefold().rstrip("?. "), self._settings.search.model_dump(), self._unasked)
        failures: list[tuple[str, ProviderError]] = []
        if not (cached := cache.get(*key)):
            if not reserve_query(self._home, self._clock()):
                return SearchResult("limited", query, problems=[RATE_LIMITED])
            if cached := self._first_answer(query, failures):
                cache.put(cached, *key)
        sources = self._with_whole_pages(cached, cache, failures) if cached else []
        problems = list(dict.fromkeys(f"{name}: {failure}" for name, failure in failures))
        if sources or not failures:
            return SearchResult("found" if sources else "nothing", query, sources, problems)
        return SearchResult("limited" if all(each.limited for _, each in failures) else "failed", query, (), problems)

    def _first_answer(self, query: str, failures: list[tuple[str, ProviderError]]) -> CachedPages | None:
        for provider in self._providers:
            try:
                if pages := self._without_forgotten(provider.search(query)):
                    return CachedPages(provider=provider.name, retrieved_at=self._clock(), pages=pages)
            except ProviderError as failure:
                failures.append((provider.name, failure))
        return None

    def _with_whole_pages(
        self, found: CachedPages, cache: WebCache, failures: list[tuple[str, ProviderError]]
    ) -> list[Source]:
        """Add the whole text of the first pages. The excerpts stay, since a page may have changed or be unreadable."""
        settings, batches = self._settings.search.firecrawl, [found]
        for page in found.pages[: settings.pages if settings.enabled else 0]:
            try:
                batches.append(cache.get(page.url, self._unasked) or self._read(page, cache))
            except ProviderError as failure:
                failures.append((self._firecrawl.name, failure))
        return [Source(page, batch.provider, batch.retrieved_at) for batch in batches for page in batch.pages]

    def _read(self, page: Page, cache: WebCache) -> CachedPages:
        if not reserve_query(self._home, self._clock()):
            raise ProviderError(f"a page was not read, as {RATE_LIMITED}", limited=True)
        pages = self._without_forgotten([self._firecrawl.read(page)])
        cached = CachedPages(provider=self._firecrawl.name, retrieved_at=self._clock(), pages=pages)
        cache.put(cached, page.url, self._unasked)
        return cached

    def _without_forgotten(self, pages: Sequence[Page]) -> list[Page]:
        return [page for page in pages if not self._filter.matches_within(astuple(page), self._clock())]


def reserve_query(home: Home, now: datetime) -> bool:
    """Count one query against the limit that all of a home's processes share. Return False if it is used up."""
    path = home.root / "locks" / "search.json"
    with home.lock("search"):
        try:
            # A time ahead of `now` is another process's, unless it is so far ahead that the clock was set back.
            recent = [at for at in json.loads(path.read_bytes()) if abs(now - datetime.fromisoformat(at)) < WINDOW]
        except (FileNotFoundError, ValueError, TypeError):
            recent = []
        if len(recent) >= QUERIES:
            return False
        write_text(path, json.dumps([*recent, now.isoformat()]))
        return True
