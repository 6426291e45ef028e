"""`lumen worker`."""

import warnings

import typer

from lumen_pipeline.cli.options import HomeOption
from lumen_pipeline.store.home import Home

app = typer.Typer()


@app.command()
def worker(root: HomeOption = None) -> None:
    """Run the models over the months that a run hands out, one at a time, until Ctrl-C."""
    warnings.simplefilter("ignore")  # libraries' advice to programmers

    from lumen_pipeline.resources.workers import serve

    serve(Home.locate(root))
