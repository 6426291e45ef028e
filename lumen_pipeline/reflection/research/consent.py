"""A flag can ask for a search, but only `lumen.toml` can allow one."""

from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.home import Home


def check_web(home: Home, forced: bool | None) -> None:
    if forced and not home.settings().search.is_on:
        raise LumenError(
            f"web search is off: enable search.searxng, search.tavily or search.firecrawl in {home.settings_file}"
        )
