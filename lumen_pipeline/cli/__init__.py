"""The `lumen` command. Its modules import what is slow inside their commands, so that `--help` is instant."""

import pkgutil
import sys
from importlib import import_module
from importlib.metadata import version
from typing import Annotated

import typer

from lumen_pipeline.cli import commands
from lumen_pipeline.errors import LumenError

# Typer's own tracebacks print local variables, which may hold the user's words.
app = typer.Typer(name="lumen", no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for module in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
    app.add_typer(import_module(module.name).app)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"lumen {version('lumen-pipeline')}")
        raise typer.Exit


@app.callback()
def lumen(
    _version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """A memory for your AI conversations: every belief with its quote, its dates and its doubts."""


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="lumen")
    except LumenError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def _fail(reason: str) -> None:
    print(f"lumen: {' '.join(reason.splitlines())}", file=sys.stderr)
    sys.exit(1)
