"""`lumen report`."""

from pathlib import Path
from typing import Annotated

import typer

from lumen_pipeline.cli.options import HomeOption, JsonOption
from lumen_pipeline.cli.output import print_json
from lumen_pipeline.core.progress import note
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.home import Home

app = typer.Typer()


@app.command()
def report(
    root: HomeOption = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The file to write. Default: report.html in the home.", show_default=False),
    ] = None,
    show: Annotated[bool, typer.Option("--open", help="Open it in your browser.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Write the memory as one HTML file that needs no network."""
    from lumen_pipeline.reflection.report import write_report
    from lumen_pipeline.store.layout import REPORT, is_report

    home = Home.locate(root)
    path = (output or home.root).expanduser().resolve()
    if path.is_dir() or not output:
        path /= REPORT
        if path.exists() and not is_report(path):
            raise LumenError(f"{path} was not written by Lumen, so it was left alone: name a file with --output")
    if output and path.exists() and path.suffix.lower() not in (".html", ".htm"):
        raise LumenError(f"{path} exists and is not an HTML file, so it was left alone")
    counts = write_report(home, path)
    print_json({"path": path, **counts}) if as_json else print(path)
    if path != home.root / REPORT:
        note("This copy holds your own words, and `lumen forget` does not reach it.")
    if show:
        import webbrowser

        if not webbrowser.open(path.as_uri()):
            note("No browser was found to open it.")
