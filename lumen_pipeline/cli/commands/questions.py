"""`lumen questions`: what the memory would like to ask, and your answers."""

import json
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lumen_pipeline.cli.options import HomeOption, JsonOption, moment
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.store.home import Home

if TYPE_CHECKING:
    from lumen_pipeline.reflection.questions.rows import Question
    from lumen_pipeline.reflection.questions.service import QuestionService

app = typer.Typer(name="questions")

Name = Annotated[str, typer.Argument(metavar="QUESTION", help="A question's id, or its start.", show_default=False)]
AsOf = Annotated[
    datetime | None,
    typer.Option(parser=moment, metavar="DATE", help="The clock for fading and deadlines. Default: now."),
]
Every = Annotated[bool, typer.Option("--all", help="Every question, closed ones too.")]
Limit = Annotated[int | None, typer.Option("--limit", "-n", min=1, help="How many. Default: 10, or all with --all.")]


@app.callback(invoke_without_command=True)
def questions(
    context: typer.Context,
    every: Every = False,
    limit: Limit = None,
    as_of: AsOf = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """List what the memory would like to ask you, or answer, dismiss or add a question."""
    if not context.invoked_subcommand:
        listing(every, limit, as_of, home, as_json)
    elif every or limit or as_of or home or as_json:
        raise typer.BadParameter(f"put the options after `{context.invoked_subcommand}`")


@app.command("list")
def listing(
    every: Every = False, limit: Limit = None, as_of: AsOf = None, home: HomeOption = None, as_json: JsonOption = False
) -> None:
    """List the open questions, best first."""
    from lumen_pipeline.cli.shell.asking import describe
    from lumen_pipeline.reflection.questions.service import question_json

    desk = _desk(home, as_of)
    found = desk.questions(every)
    shown = found[: limit or (None if every else 10)]
    if as_json:
        print(json.dumps(list(map(question_json, shown)), indent=2))
        return
    print("\n\n".join(describe(question, desk.home.zone()) for question in shown) or "No question is open.")
    if any(question.status == "open" for question in shown):
        more = f"{len(found) - len(shown):,} more with --limit. " if len(found) > len(shown) else ""
        print(f"\n{more}To answer: lumen questions answer QUESTION WORDS, or lumen review")


@app.command()
def answer(
    name: Name,
    words: Annotated[list[str], typer.Argument(help="yes, no, 1, 2, both, or your own words.", show_default=False)],
    as_of: AsOf = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Answer a question. The answer is evidence, and shows at once."""
    from lumen_pipeline.cli.shell.asking import tell
    from lumen_pipeline.cli.shell.output import show

    answered = _desk(home, as_of).answer(name, " ".join(words))
    if as_json:
        show("answer", answered, as_json=True)
        return
    tell(answered)
    if answered.outcome:
        print(f"To take it back: lumen undo {answered.outcome.decision_id[:8]}")


@app.command()
def dismiss(name: Name, as_of: AsOf = None, home: HomeOption = None, as_json: JsonOption = False) -> None:
    """Never ask this again. No belief changes."""
    _print(_desk(home, as_of).dismiss(name), home, as_json)


@app.command()
def reopen(name: Name, as_of: AsOf = None, home: HomeOption = None, as_json: JsonOption = False) -> None:
    """Take back an answer or a dismissal."""
    _print(_desk(home, as_of).reopen(name), home, as_json)


@app.command()
def add(
    words: Annotated[list[str], typer.Argument(metavar="TEXT", help="The question.", show_default=False)],
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Put a question of your own at the head of the queue."""
    _print(_desk(home, None).add(" ".join(words)), home, as_json)


def _desk(home: Path | None, as_of: datetime | None) -> "QuestionService":
    from lumen_pipeline.belief_store import HomeStore
    from lumen_pipeline.reflection.questions.service import QuestionService

    return QuestionService(HomeStore(home), lambda: as_of or utc_now())


def _print(question: "Question", home: Path | None, as_json: bool) -> None:
    from lumen_pipeline.cli.shell.asking import describe
    from lumen_pipeline.reflection.questions.service import question_json

    print(json.dumps(question_json(question), indent=2) if as_json else describe(question, Home.locate(home).zone()))
