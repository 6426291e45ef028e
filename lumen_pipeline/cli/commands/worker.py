"""`lumen worker`."""

import typer

from lumen_pipeline.cli.options import HomeOption
from lumen_pipeline.store.home import Home

app = typer.Typer()


@app.command()
def worker(root: HomeOption = None) -> None:
    """Build the months that a backfill hands out, one at a time, until Ctrl-C."""
    import warnings

    from lumen_pipeline.resources.workers import require_broker

    home = Home.locate(root)
    require_broker(home)
    warnings.simplefilter("ignore")  # libraries' advice to programmers

    from lumen_pipeline.resources.workers.worker import serve

    serve(home)
