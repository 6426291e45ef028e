"""Which questions a tick looks into, and when a search is tried again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from lumen_pipeline.core.rows.findings import Investigation, WebOutcome
from lumen_pipeline.core.rows.questions import Question

LEADING = 10
LOOKS, SEARCHES = 20, 2  # in one tick
ABOUT_THE_WORLD = ("goal", "own", "follow_up")  # or may be. Every other kind asks about the user
FIRST_WAITS: dict[WebOutcome, timedelta] = {
    "limited": timedelta(minutes=10),
    "failed": timedelta(hours=1),
    "nothing": timedelta(days=7),
}
MOST_DOUBLINGS = 5


@dataclass(frozen=True, slots=True)
class Due:
    question: Question
    memory: bool
    web: bool


def agenda(
    questions: Sequence[Question], earlier: Mapping[str, Investigation], mark: str, now: datetime, may_search: bool
) -> list[Due]:
    """The questions come in the queue's order. One about the world is taken up wherever it stands."""
    due: list[Due] = []
    searches = 0
    for place, question in enumerate(each for each in questions if each.status == "open"):
        row = earlier.get(question.question_id)
        web = may_search and searches < SEARCHES and may_be_sent(question) and _wants_search(row, now)
        searches += web
        memory = row is None or row.evidence_mark != mark
        if web or (memory and (place < LEADING or may_be_sent(question))):
            due.append(Due(question, memory, web))
    return due[:LOOKS]


def may_be_sent(question: Question) -> bool:
    """Not one that a belief has raised, nor one in which Lumen quotes the user. Its words are screened as well."""
    quotes = question.kind != "own" and "“" in question.text
    return question.kind in ABOUT_THE_WORLD and not question.belief_ids and not quotes


def retry_time(outcome: WebOutcome, searches: int, now: datetime) -> datetime | None:
    wait = FIRST_WAITS.get(outcome)
    return now + wait * (1 << min(searches - 1, MOST_DOUBLINGS)) if wait else None


def _wants_search(row: Investigation | None, now: datetime) -> bool:
    if row is None:
        return True
    return not row.is_close and (row.web in (None, "off") or (row.retry_at is not None and row.retry_at <= now))
