"""What the user has said about questions, in the journal.

An answer is a decision about beliefs, so that one entry changes both and `lumen undo` takes both back. Its reason
names the question.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import cast

from lumen_pipeline.core.rows.goals import Verb
from lumen_pipeline.core.rows.questions import Question
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.journal import Entry

AREA = "question"
ADD, DISMISS = f"{AREA}.add", f"{AREA}.dismiss"
REASON = re.compile(
    r"question (?P<id>q[0-9a-f]+): (?P<stance>\w+)(?: in (?P<record>\w+))?"
    r"(?:, so (?P<verb>keep|drop|done) goal (?P<goal>\w+))?"
)
REVIEW = "Are you still working on "
# What an answer makes of the goal behind its question. A plan that did not happen may yet be a goal.
GOAL_VERBS: dict[str, dict[str, Verb]] = {
    "goal": {"yes": "keep", "no": "drop", "done": "done"},
    "fading": {"yes": "keep", "no": "drop", "wrong": "drop"},
    "plan": {"yes": "done", "later": "keep"},
}


@dataclass(frozen=True, slots=True)
class Verdict:
    """An answer or a dismissal."""

    entry_id: str
    at: datetime
    question_id: str
    stance: str | None
    """None for a dismissal."""
    record_id: str | None = None
    """The record that holds the user's words."""
    goal_id: str | None = None
    goal_verb: Verb | None = None
    """What it decides about the goal that the question was about."""


def reviews_goal(question: Question) -> bool:
    """Whether it asks if a goal stands, and not for a fact that one needs."""
    return question.goal_id is not None and (question.kind != "goal" or question.text.startswith(REVIEW))


def goal_verb(question: Question, stance: str) -> Verb | None:
    return GOAL_VERBS.get(question.kind, {}).get(stance) if reviews_goal(question) else None


def reason_for(question: Question, stance: str, record_id: str | None) -> str:
    verb = goal_verb(question, stance)
    named = (record_id and f" in {record_id}", verb and f", so {verb} goal {question.goal_id}")
    return f"question {question.question_id}: {stance}" + "".join(filter(None, named))


def verdicts(entries: Iterable[Entry]) -> Iterator[Verdict]:
    for entry in entries:
        if entry.kind == DISMISS:
            yield Verdict(entry.entry_id, entry.at, text_in(entry, "question_id"), None)
        elif entry.kind.startswith("belief."):
            for change in entry.body.get("changes", ())[:1]:
                if found := REASON.fullmatch(change.get("reason", "")):
                    told = found["id"], found["stance"], found["record"], found["goal"]
                    yield Verdict(entry.entry_id, entry.at, *told, cast("Verb | None", found["verb"]))


def text_in(entry: Entry, field: str) -> str:
    if not isinstance(text := entry.body.get(field), str):
        raise LumenError(f"the journal's entry {entry.entry_id} is damaged: restore or delete its line")
    return text
