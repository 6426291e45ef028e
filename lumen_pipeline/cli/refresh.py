"""Bring the store and the pages in line with what a command has just saved."""

from lumen_pipeline.cli.launch import launch
from lumen_pipeline.cli.warning import showing_warnings
from lumen_pipeline.errors import LumenError
from lumen_pipeline.maintenance.lock import run_lock
from lumen_pipeline.steps.context import RunContext
from lumen_pipeline.store.home import Home


def refresh(home: Home, saved: str) -> None:
    """Topics are not discovered anew, so that nothing moves but what the user asked for."""
    with run_lock(home):
        build = RunContext(home, discovery="never")
        try:
            with showing_warnings(build):
                build.scan()
                launch(build)
        except LumenError as error:
            raise LumenError(f"{saved} is saved, and shows after the next `lumen run` that succeeds: {error}") from None
