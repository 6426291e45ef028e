"""`lumen questions`: list what the memory would like to ask, and answer it."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lumen_pipeline.cli.options import HomeOption, JsonOption, parse_date
from lumen_pipeline.cli.output import describe_question, print_json
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.store.home import Home

if TYPE_CHECKING:
    from lumen_pipeline.reflection.questions.rows import Question
    from lumen_pipeline.reflection.questions.service import QuestionService


app = typer.Typer(name="questions")

QuestionArgument = Annotated[
    str, typer.Argument(metavar="QUESTION", help="A question's id, or some of its words.", show_default=False)
]
AsOf = Annotated[
    datetime | None,
    typer.Option(parser=parse_date, metavar="DATE", help="The clock for fading and deadlines. Default: now."),
]
AllOption = Annotated[bool, typer.Option("--all", help="Every question, closed ones too.")]
LimitOption = Annotated[
    int | None, typer.Option("--limit", "-n", min=1, help="How many. Default: 10, or all with --all.")
]


@app.callback(invoke_without_command=True)
def questions(
    context: typer.Context,
    include_closed: AllOption = False,
    limit: LimitOption = None,
    as_of: AsOf = None,
    root: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """List what the memory would like to ask you, or answer, dismiss or add a question."""
    if not context.invoked_subcommand:
        list_questions(include_closed, limit, as_of, root, as_json)
    elif include_closed or limit or as_of or root or as_json:
        raise typer.BadParameter(f"put the options after `{context.invoked_subcommand}`")


@app.command("list")
def list_questions(
    include_closed: AllOption = False,
    limit: LimitOption = None,
    as_of: AsOf = None,
    root: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the open questions, best first."""
    from lumen_pipeline.reflection.questions.service import question_json

    service = _service(root, as_of)
    found = service.questions(include_closed)
    shown = found[: limit or (None if include_closed else 10)]
    if as_json:
        print_json(list(map(question_json, shown)))
        return
    print("\n\n".join(describe_question(question, service.home.zone()) for question in shown) or "No question is open.")
    if any(question.status == "open" for question in shown):
        more = f"{len(found) - len(shown):,} more with --limit. " if len(found) > len(shown) else ""
        print(f"\n{more}To answer: lumen questions answer QUESTION WORDS, or lumen review")


@app.command()
def answer(
    name: QuestionArgument,
    words: Annotated[list[str], typer.Argument(help="yes, no, 1, 2, both, or your own words.", show_default=False)],
    as_of: AsOf = None,
    root: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Answer a question. The answer is evidence, and shows at once."""
    answered = _service(root, as_of).answer(name, " ".join(words))
    if as_json:
        print_json(answered)
        return
    from lumen_pipeline.cli.shell.reports import print_answer

    print_answer(answered)
    if answered.outcome:
        print(f"To take it back: lumen undo {answered.outcome.decision_id[:8]}")


@app.command()
def dismiss(name: QuestionArgument, as_of: AsOf = None, root: HomeOption = None, as_json: JsonOption = False) -> None:
    """Never ask this again. No belief changes."""
    _print_question(_service(root, as_of).dismiss(name), root, as_json)


@app.command()
def reopen(name: QuestionArgument, as_of: AsOf = None, root: HomeOption = None, as_json: JsonOption = False) -> None:
    """Take back an answer or a dismissal."""
    _print_question(_service(root, as_of).reopen(name), root, as_json)


@app.command()
def add(
    words: Annotated[list[str], typer.Argument(metavar="TEXT", help="The question.", show_default=False)],
    root: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Put a question of your own at the head of the queue."""
    _print_question(_service(root, None).add(" ".join(words)), root, as_json)


def _service(root: Path | None, as_of: datetime | None) -> "QuestionService":
    from lumen_pipeline.belief_store import PartialStore
    from lumen_pipeline.reflection.questions.service import QuestionService

    return QuestionService(PartialStore(root), lambda: as_of or utc_now())


def _print_question(question: "Question", root: Path | None, as_json: bool) -> None:
    from lumen_pipeline.reflection.questions.service import question_json

    print_json(question_json(question)) if as_json else print(describe_question(question, Home.locate(root).zone()))
