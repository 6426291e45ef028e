"""`lumen digest`: read the latest digest."""

from typing import Annotated

import typer

from lumen_pipeline.cli.options import HomeOption, JsonOption
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.home import Home

app = typer.Typer()


@app.command()
def digest(
    date: Annotated[str | None, typer.Argument(help="A digest's day, as 2026-03-01. Default: the latest.")] = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print the latest digest: what was learned, what changed and what is open."""
    import json

    from lumen_pipeline.store.tombstones import refuse_while_forgetting
    from lumen_pipeline.synthesis.history import day_of, latest_digests

    place = Home.locate(home)
    refuse_while_forgetting(place)
    pages = {day_of(page): page for page in latest_digests(place)}
    if not pages:
        raise LumenError(f"{place.root} has no digest yet: `lumen reflect` writes one when there is news")
    if (day := date or max(pages)) not in pages:
        raise LumenError(f"there is no digest of {day!r}; there are those of {', '.join(pages)}")
    markdown = pages[day].markdown.split("\n---\n", 1)[1].strip()
    path = place.resolve(place.settings().pages.folder) / pages[day].path
    print(
        json.dumps({"date": day, "path": str(path), "markdown": markdown}, ensure_ascii=False) if as_json else markdown
    )
