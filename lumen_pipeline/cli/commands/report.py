"""`lumen report`."""

import sys
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Annotated

import typer

from lumen_pipeline.cli.options import HomeOption, JsonOption, home_with_store
from lumen_pipeline.cli.output import print_json
from lumen_pipeline.core.progress import note, working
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
    serve: Annotated[bool, typer.Option("--serve", help="Serve it on 127.0.0.1, to correct as you read.")] = False,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="The port for --serve. Default: any free one.", show_default=False),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Write the memory as one HTML file that needs no network, or serve it until Ctrl-C."""
    if serve and output:
        raise typer.BadParameter("--serve writes no file, so it takes no --output")
    if port is not None and not serve:
        raise typer.BadParameter("--port goes with --serve")
    if serve:
        _serve(home_with_store(root), port or 0, show, as_json)
    else:
        _write(Home.locate(root), output, show, as_json)


def _serve(home: Home, port: int, show: bool, as_json: bool) -> None:
    from lumen_pipeline.cli.report_server import ReportServer

    server = ReportServer(home, port)
    print_json({"url": server.url}) if as_json else print(server.url)
    sys.stdout.flush()
    note("Whoever has this address on this machine can read and change your memory. Press Ctrl-C to stop.")
    if show:
        # A text browser does not return until it is closed.
        Thread(target=_open, args=[server.single_use_url()], daemon=True).start()
    with suppress(KeyboardInterrupt):
        server.run()


def _write(home: Home, output: Path | None, show: bool, as_json: bool) -> None:
    from lumen_pipeline.reflection.report import write_report
    from lumen_pipeline.store.layout import REPORT, is_report

    path = (output or home.root).expanduser().resolve()
    if path.is_dir() or not output:
        path /= REPORT
        if path.exists() and not is_report(path):
            raise LumenError(f"{path} was not written by Lumen, so it was left alone: name a file with --output")
    if output and path.exists() and path.suffix.lower() not in (".html", ".htm"):
        raise LumenError(f"{path} exists and is not an HTML file, so it was left alone")
    with working("Writing the report"):
        counts = write_report(home, path)
    print_json({"path": path, **counts}) if as_json else print(path)
    if path != home.root / REPORT:
        note("This copy holds your own words, and `lumen forget` does not reach it.")
    if show:
        _open(path.as_uri())


def _open(url: str) -> None:
    import webbrowser

    if not webbrowser.open(url):
        note("No browser was found to open it.")
