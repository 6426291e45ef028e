"""`lumen shell`, and its verbs one at a time as `lumen beliefs VERB`."""

import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from lumen_pipeline.cli.options import HomeOption, JsonOption, parse_date
from lumen_pipeline.cli.shell.verbs import VERBS, Verb
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.home import Home

app = typer.Typer()
beliefs = typer.Typer(no_args_is_help=True, help="Analyse or change the beliefs: the shell's verbs, one at a time.")
app.add_typer(beliefs, name="beliefs")


AsOf = Annotated[
    datetime | None, typer.Option(parser=parse_date, metavar="DATE", help="Decay to this date, not to now.")
]
FileOption = Annotated[Path | None, typer.Option("--file", metavar="FILE.lm", help="Read this file, not the home.")]
Arguments = Annotated[
    list[str] | None, typer.Argument(metavar="WORD", help="As in the usage above.", show_default=False)
]


@app.command()
def shell(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE.lm]", help="Open this in a scratch store.", show_default=False)
    ] = None,
    root: HomeOption = None,
    as_of: AsOf = None,
    as_json: JsonOption = False,
) -> None:
    """Explore and change beliefs at a prompt, in the home or in a scratch store."""
    from lumen_pipeline.cli.shell.session import Session

    session = Session(root, file, as_of)
    if not sys.stdin.isatty():
        raise typer.Exit(0 if session.run(sys.stdin, as_json) else 1)

    from lumen_pipeline.cli.shell.prompt import typed_lines

    home = Home.locate(root)
    where = "a scratch store; `export lm PATH` keeps it" if file else f"{home.root}; changes are saved"
    print(f"{len(session.store.graph.beliefs):,} beliefs in {where}. Try `help`.")
    history = home.history / "shell.txt" if home.settings_file.exists() else None
    session.run(typed_lines(session.store, history), as_json)


def _run_verb(
    verb: Verb, words: list[str], root: Path | None, file: Path | None, as_of: datetime | None, as_json: bool
) -> None:
    from lumen_pipeline.cli.shell.dispatch import UsageError, Words, dispatch
    from lumen_pipeline.cli.shell.reports import show
    from lumen_pipeline.cli.shell.session import Session

    if verb.scope == "reads" and not file and not (home := Home.locate(root)).database.exists():
        raise LumenError(f"{home.root} has no store yet: build one with `lumen run SOURCE`, or give --file")
    # A file may cite any number of ids, by any of their names.
    store = Session(root, file, as_of, partial=verb.scope == "changes" and verb.name != "load").store
    try:
        result = dispatch(store, verb.name, Words.from_arguments(words))
    except UsageError as error:
        raise typer.BadParameter(str(error)) from None
    show(verb.name, result, as_json, zone=store.zone)
    if verb.name == "validate" and isinstance(result, list) and any(row.severity == "error" for row in result):
        raise typer.Exit(1)


def _add_verb_command(verb: Verb) -> None:
    def read(
        words: Arguments = None,
        root: HomeOption = None,
        file: FileOption = None,
        as_of: AsOf = None,
        as_json: JsonOption = False,
    ) -> None:
        _run_verb(verb, words or [], root, file, as_of, as_json)

    def change(words: Arguments = None, root: HomeOption = None, as_json: JsonOption = False) -> None:
        _run_verb(verb, words or [], root, None, None, as_json)

    usage = str(verb).replace("[", "\\[")  # or Rich reads it as markup
    beliefs.command(verb.name, help=f"{verb.help}\n\nlumen beliefs {usage}")(read if verb.scope == "reads" else change)


for _verb in VERBS.values():
    if _verb.scope != "shell":
        _add_verb_command(_verb)
