"""Questions, what other tasks contribute to them, and the user's decisions about them in the journal.

The queue itself is never stored. An answer is a decision about beliefs whose reason names the question, so that one
journal entry changes both and `lumen undo` takes both back.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from lumen_pipeline.errors import LumenError
from lumen_pipeline.reflection.goals.rows import Verb
from lumen_pipeline.reflection.state import ParquetTable
from lumen_pipeline.store.journal import Entry

QuestionKind = Literal["tension", "fading", "plan", "doubt", "goal", "own", "follow_up"]
QuestionStatus = Literal["open", "answered", "closed", "dismissed", "merged"]
Closer = Literal["user", "confirmed", "superseded", "withdrawn", "settled", "reported", "duplicate"]

AREA = "question"
ADD, DISMISS = f"{AREA}.add", f"{AREA}.dismiss"
REASON = re.compile(
    r"question (?P<id>q[0-9a-f]+): (?P<stance>\w+)(?: in (?P<record>\w+))?(?:, so (?:keep|drop|done) goal \w+)?"
)
REVIEW = "Are you still working on "
# What an answer makes of the goal behind its question. A plan that did not happen may yet be a goal.
GOAL_VERBS: dict[str, dict[str, Verb]] = {
    "goal": {"yes": "keep", "no": "drop", "done": "done"},
    "fading": {"yes": "keep", "no": "drop", "wrong": "drop"},
    "plan": {"yes": "done", "later": "keep"},
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    """One question in the queue, or one that has left it."""

    question_id: Annotated[str, "Made from what it asks about."]
    rank: Annotated[int | None, "Its place in the queue, from 1. Null unless it is open."] = None
    text: Annotated[str, "The question."]
    why: Annotated[str, "Why it is asked."] = ""
    kind: Annotated[QuestionKind, "tension, fading, plan, doubt, goal, own or follow_up."]
    status: Annotated[QuestionStatus, "open, answered, closed (by later evidence), dismissed or merged."] = "open"
    priority: Annotated[float, "From 1 to 10: its worth alone. The rank also seeks variety."] = 5.0
    raised_at: Annotated[datetime, "When it became worth asking, in UTC."]
    belief_ids: Annotated[tuple[str, ...], "The beliefs that it asks about. Of a tension, the older first."] = ()
    statements: Annotated[tuple[str, ...], "What each of them says."] = ()
    quotes: Annotated[tuple[str, ...], "The latest quote of each. Empty for a declared one."] = ()
    message_keys: Annotated[tuple[str, ...], "The messages that it rests on. It is forgotten with any of them."] = ()
    topic_id: Annotated[str | None, "The topic of its last belief."] = None
    thought_id: Annotated[str | None, "The thought that raised it."] = None
    goal_id: Annotated[str | None, "The goal that needs its answer, or that its answer decides."] = None
    closed_at: Annotated[datetime | None, "When it left the queue, in UTC."] = None
    closed_by: Annotated[Closer | None, "user, confirmed, superseded, withdrawn, settled, reported or duplicate."] = (
        None
    )
    closing_id: Annotated[str | None, "The decision, message, belief or question that closed it."] = None
    answer: Annotated[str | None, "The words that closed it: the user's answer, or what was said later."] = None
    proposed_answer: Annotated[str | None, "What investigation suggests. It is no evidence."] = None
    proposed_from: Annotated[str | None, "Where that comes from: memory, or a URL."] = None
    proposed_quote: Annotated[str | None, "The words there that back it."] = None
    former_ids: Annotated[tuple[str, ...], "Its ids from before a backfill renamed its beliefs."] = ()


@dataclass(frozen=True, slots=True)
class RaisedQuestion:
    """A question that another task wants asked."""

    origin: Annotated[Literal["skeptic", "goal", "investigation"], "skeptic, goal or investigation."]
    raised_at: Annotated[datetime, "When, in UTC."]
    belief_ids: Annotated[tuple[str, ...], "From the skeptic: two that conflict, or one in doubt."] = ()
    text: Annotated[str, "The question. The skeptic's are worded by the queue."] = ""
    why: Annotated[str, "Why it is asked."] = ""
    goal_id: Annotated[str | None, "The goal that needs its answer."] = None
    weight: Annotated[float, "From 0 to 1: its worth."] = 0.6
    thought_id: Annotated[str | None, "The thought that raised it."] = None
    message_keys: Annotated[tuple[str, ...], "The messages that it rests on. It is forgotten with any of them."] = ()
    utc_text: Annotated[str | None, "The question with UTC days. It gives the id, which no zone may change."] = None


@dataclass(frozen=True, slots=True)
class Proposal:
    """An answer that investigation suggests."""

    question_id: Annotated[str, "The question."]
    answer: Annotated[str, "The answer."]
    source: Annotated[Literal["memory", "web"], "memory or web."]
    proposed_at: Annotated[datetime, "When, in UTC."]
    quote: Annotated[str, "The words that back it."] = ""
    url: Annotated[str | None, "The page that holds them."] = None
    belief_ids: Annotated[tuple[str, ...], "The beliefs that back it."] = ()
    message_keys: Annotated[tuple[str, ...], "The messages that it rests on. It is forgotten with any of them."] = ()


@dataclass(frozen=True, slots=True)
class ConsultedBelief:
    """A belief whose standing bears on the questions. A decision that only weighs another leaves them as they are."""

    belief_id: Annotated[str, "The belief."]


RAISED = ParquetTable("raised_questions", RaisedQuestion)
PROPOSALS = ParquetTable("proposed_answers", Proposal)


@dataclass(frozen=True, slots=True)
class QuestionDecision:
    """An answer or a dismissal."""

    entry_id: str
    at: datetime
    question_id: str
    stance: str | None
    """None for a dismissal."""
    record_id: str | None = None
    """The record that holds the user's words."""


def reviews_goal(question: Question) -> bool:
    """Return True if the question asks whether a goal still stands, and not for a fact that the goal needs."""
    return question.goal_id is not None and (question.kind != "goal" or question.text.startswith(REVIEW))


def goal_verb(question: Question, stance: str) -> Verb | None:
    """Return what an answer decides about the question's goal, if anything."""
    return GOAL_VERBS.get(question.kind, {}).get(stance) if reviews_goal(question) else None


def reason_for(question: Question, stance: str, record_id: str | None) -> str:
    """Return the reason of an answer's journal entry. `REASON` and `goals.status.ANSWER_REASON` parse it."""
    verb = goal_verb(question, stance)
    named = (record_id and f" in {record_id}", verb and f", so {verb} goal {question.goal_id}")
    return f"question {question.question_id}: {stance}" + "".join(filter(None, named))


def question_decisions(entries: Iterable[Entry]) -> Iterator[QuestionDecision]:
    """Yield the answers and dismissals among the journal's entries."""
    for entry in entries:
        if entry.kind == DISMISS:
            yield QuestionDecision(entry.entry_id, entry.at, text_in(entry, "question_id"), None)
        elif entry.kind.startswith("belief."):
            for change in entry.body.get("changes", ())[:1]:
                if found := REASON.fullmatch(change.get("reason", "")):
                    yield QuestionDecision(entry.entry_id, entry.at, found["id"], found["stance"], found["record"])


def text_in(entry: Entry, field: str) -> str:
    """Return a text field of an entry, or raise if the entry is damaged."""
    if not isinstance(text := entry.body.get(field), str):
        raise LumenError(f"the journal's entry {entry.entry_id} is damaged: restore or delete its line")
    return text
