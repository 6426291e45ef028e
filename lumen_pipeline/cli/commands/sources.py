"""`lumen sources`: the histories that Lumen reads."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from lumen_pipeline.cli.options import HomeOption, JsonOption
from lumen_pipeline.store.home import Home

app = typer.Typer(name="sources", help="Add, list and remove the histories that Lumen reads.", no_args_is_help=True)

# The commands import the readers themselves, so that every other command starts without them.


@app.command("add")
def add(
    paths: Annotated[list[Path], typer.Argument(help="An export, a transcript, a database, notes, or a folder.")],
    home: HomeOption = None,
) -> None:
    """Register sources. The next run reads them."""
    from lumen_pipeline.sources.registry import add_source

    for path in paths:
        typer.echo(f"Registered {add_source(Home.locate(home), path).path}")


@app.command("list")
def list_(home: HomeOption = None, as_json: JsonOption = False) -> None:
    """Show the registered sources and what was read from them."""
    from lumen_pipeline.sources.ledger import Ledger
    from lumen_pipeline.sources.registry import list_sources

    located = Home.locate(home)
    sources = list_sources(located)
    if as_json:
        skipped = Ledger(located).skipped()
        rows = [
            asdict(source)
            | {
                "read_at": source.read_at and source.read_at.isoformat(),
                "skipped_records": [asdict(row) for row in skipped if row.source_id == source.source_id],
            }
            for source in sources
        ]
        typer.echo(json.dumps(rows, default=str, indent=2))
        return
    if not sources:
        typer.echo("No sources yet. Add one with `lumen sources add PATH`.")
    for source in sources:
        counts = f"{source.format or 'no format'}; messages: {source.messages:,}, skipped: {source.skipped:,}"
        counts += f", cut: {source.cut:,}" if source.cut else ""
        counts += f", automated sessions: {source.automated_sessions:,}" if source.automated_sessions else ""
        typer.echo(f"{source.state:<8} {source.path}" + (f"  ({counts})" if source.read_at else ""))


@app.command("remove")
def remove(path: Annotated[Path, typer.Argument(help="A registered source.")], home: HomeOption = None) -> None:
    """Stop reading a source. The messages already read from it stay."""
    from lumen_pipeline.sources.registry import remove_source

    remove_source(Home.locate(home), path)
    typer.echo(f"Removed {path}. The messages already read from it stay.")
