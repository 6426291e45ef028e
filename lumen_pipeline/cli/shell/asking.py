"""How questions read in a terminal, and going through them."""

import sys
from collections.abc import Iterator
from datetime import tzinfo

from lumen_pipeline.cli.shell.lines import short
from lumen_pipeline.cli.shell.output import show
from lumen_pipeline.core.text import printable
from lumen_pipeline.core.times import local_day
from lumen_pipeline.errors import LumenError
from lumen_pipeline.reflection.questions.rows import Question
from lumen_pipeline.reflection.questions.service import AnswerResult, QuestionService, choices_for

ENDS = {
    "user": "by you",
    "confirmed": "it was confirmed",
    "superseded": "it was superseded",
    "withdrawn": "the belief was withdrawn",
    "settled": "you said that both hold",
    "reported": "a later conversation told how it went",
    "duplicate": "another question asks the same",
}


def describe(question: Question, zone: tzinfo) -> str:
    return "\n".join(map(printable, _lines(question, zone)))


def _lines(question: Question, zone: tzinfo) -> Iterator[str]:
    yield f"{f'{question.rank}.' if question.rank else '':>3} {question.question_id[:8]}  {question.text}"
    if question.closed_by:
        when = f" on {local_day(question.closed_at, zone)}" if question.closed_at else ""
        yield f"      {question.status.capitalize()}{when}, {ENDS[question.closed_by]}" + (
            f": “{question.answer}”" if question.answer else "."
        )
    else:
        yield f"      {question.why}"
    sides = zip(question.belief_ids, question.statements, question.quotes, strict=True)
    for number, (key, statement, quote) in enumerate(sides, start=1):
        label = f"{number}:" if question.kind == "tension" else "- "
        yield f"      {label} {statement}  ({short(key)})" + (f"  “{quote}”" if quote else "")
    if question.proposed_answer and question.status == "open":
        yield f"      Suggested, from {question.proposed_from}: {question.proposed_answer}"


def tell(answered: AnswerResult) -> None:
    print(answered.summary)
    if answered.outcome:
        show("answer", answered.outcome, as_json=False)


def ask_around(desk: QuestionService, passed: set[frozenset[str]]) -> None:
    """Ask each open question but the tensions that were `passed` over. The queue is read again after each answer."""
    skipped: set[str] = set()
    made: list[str] = []

    def is_due(question: Question) -> bool:
        return question.question_id not in skipped and frozenset(question.belief_ids) not in passed

    queue = desk.questions()
    if not any(map(is_due, queue)):
        return
    while pending := list(filter(is_due, queue)):
        question = pending[0]
        print(f"\n{len(pending):,} to go\n{describe(question, desk.home.zone())}")
        choices = f"{offered} or " if (offered := choices_for(question)) else ""
        print(f"{choices}your own words; [d] dismiss, [u] undo, [s] skip, [q] quit: ", end="", flush=True)
        words = (sys.stdin.readline() or "q").strip()
        print()
        try:
            match words.lower():
                case "q" | "quit":
                    break
                case "s" | "skip" | "":
                    skipped.add(question.question_id)
                    continue
                case "u" | "undo":
                    print(f"Taken back: {desk.reopen(made.pop()).question_id[:8]}" if made else "Nothing to undo.")
                case "d" | "dismiss":
                    made.append(desk.dismiss(question.question_id).question_id)
                case _:
                    tell(answered := desk.answer(question.question_id, words))
                    if answered.question.status == "answered":
                        made.append(question.question_id)
                    elif not answered.outcome:
                        skipped.add(question.question_id)
        except LumenError as error:
            print(printable(str(error)), file=sys.stderr)
        queue = desk.questions()
    print(f"Closed {len(made):,}; {len(queue):,} still open.")
