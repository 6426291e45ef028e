"""The `lumen` command. Commands import what is slow inside their functions, so that it starts at once."""

import atexit
import gc
import os
import pkgutil
import sys
from functools import cache
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from lumen_pipeline.cli import commands
from lumen_pipeline.errors import LumenError

OBJECTS_BETWEEN_COLLECTIONS = 100_000
# The commands as `lumen --help` lists them.
HEADINGS = {
    "Building": "setup demo run sources import schedule ui worker",
    "Reading": "recall ask chat context mcp hook sql changes report",
    "Correcting": "remember confirm dispute correct review undo topics entities shell beliefs forget",
    "Reflecting": "reflect mind questions goals digest investigate tune",
    "Upkeep": "status doctor rebuild backup restore",
}
# A command lies in the module of its own name, unless it is listed here.
SHARED_MODULES = {
    "beliefs": "shell",
    "corrections": "remember confirm dispute correct review undo changes",
    "maintenance": "backup restore doctor",
    "recall": "ask chat context",
    "reflection": "reflect mind digest investigate",
    "sources": "import",
}


class GroupWithHeadings(TyperGroup):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        for heading, names in HEADINGS.items():
            for name in names.split():
                if command := self.commands.pop(name, None):
                    vars(command)["rich_help_panel"] = heading
                    self.commands[name] = command


def main(arguments: list[str] | None = None) -> None:
    """Run the command line. An expected error becomes one line on stderr and the exit status 1."""
    if arguments is None:
        _speed_up_process()
    name, *rest = (sys.argv[1:] if arguments is None else arguments) or [""]
    if name == "hook":
        import_module(f"{commands.__name__}.hook").run_silently(rest)
    try:
        _build_app(_module_of(name))(arguments, prog_name="lumen")
    except LumenError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def __getattr__(name: str) -> typer.Typer:
    """Build `app` only when it is asked for, since it imports every command."""
    if name != "app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _build_app(None)


def _module_of(command: str) -> str | None:
    """Return the name of the module that holds a command, or None if the command is not known."""
    if not any(command in names.split() for names in HEADINGS.values()):
        return None
    return next((module for module, names in SHARED_MODULES.items() if command in names.split()), command)


@cache
def _build_app(module: str | None) -> typer.Typer:
    """Return an application with the commands of one module, or of all of them."""
    # Typer's own tracebacks print local variables, which may hold the user's words.
    app = typer.Typer(
        name="lumen", cls=GroupWithHeadings, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    app.callback()(_lumen)
    for name in [module] if module else [each.name for each in pkgutil.iter_modules(commands.__path__)]:
        app.add_typer(import_module(f"{commands.__name__}.{name}").app)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"lumen {version('lumen-pipeline')}")
        raise typer.Exit


def _lumen(
    _version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """A memory for your AI conversations: every belief with its quote, its dates and its doubts."""


def _speed_up_process() -> None:
    """Turn off start-up work that finds nothing. This changes the whole process, so only the real command does it."""
    # Pydantic would read the metadata of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # Imports make many objects and no garbage, and the collector would visit them often, and once more at exit.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def _fail(reason: str) -> None:
    print(f"lumen: {' '.join(reason.splitlines())}", file=sys.stderr)
    sys.exit(1)
