"""The `lumen` command. Its modules import what is slow inside their commands, so that it starts at once."""

import atexit
import gc
import os
import pkgutil
import sys
from functools import cache
from importlib import import_module
from typing import Annotated

import typer

from lumen_pipeline.cli import commands
from lumen_pipeline.cli.overview import Overview
from lumen_pipeline.errors import LumenError

OBJECTS_BETWEEN_COLLECTIONS = 100_000


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"lumen {version('lumen-pipeline')}")
        raise typer.Exit


def lumen(
    _version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """A memory for your AI conversations: every belief with its quote, its dates and its doubts."""


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        _tune_process()
    verb = next(iter(sys.argv[1:] if arguments is None else arguments), None)
    try:
        _app_for(verb)(arguments, prog_name="lumen")
    except LumenError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def __getattr__(name: str) -> typer.Typer:
    """`app` has every command, so it is made only when it is asked for."""
    if name != "app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _app_for(None)


@cache
def _app_for(verb: str | None) -> typer.Typer:
    """With the one module that is named after the verb, if that holds it, and else with them all."""
    # Typer's own tracebacks print local variables, which may hold the user's words.
    app = typer.Typer(
        name="lumen", cls=Overview, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    app.callback()(lumen)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in [verb] if verb in names else names:
        app.add_typer(import_module(f"{commands.__name__}.{name}").app)
    if verb in names and verb not in typer.main.get_group(app).commands:
        return _app_for(None)
    return app


def _tune_process() -> None:
    """Spare a short command two searches that find nothing. Only for a process that is the command."""
    # Pydantic would read the metadata of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # Imports make many objects and no garbage, and the collector would visit them often, and once more at exit.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def _fail(reason: str) -> None:
    print(f"lumen: {' '.join(reason.splitlines())}", file=sys.stderr)
    sys.exit(1)
