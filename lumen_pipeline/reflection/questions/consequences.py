"""What an answer changes in the beliefs."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime

from lumen_pipeline.beliefs.changes import Change
from lumen_pipeline.beliefs.confidence import CEILING
from lumen_pipeline.beliefs.model import Document, Node, Record, Version
from lumen_pipeline.claims.third_person import to_third_person
from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.questions import Question
from lumen_pipeline.core.settings import DEFAULT_USER
from lumen_pipeline.language.relative_dates import resolve_dates
from lumen_pipeline.reflection.grammar import capitalised, stems
from lumen_pipeline.reflection.questions.decisions import reason_for, reviews_goal
from lumen_pipeline.reflection.questions.material import Held
from lumen_pipeline.reflection.questions.replies import MOVING, Reply
from lumen_pipeline.reflection.questions.wording import state_ended, state_outcome

FILLER = stems("yes still true thanks thank please indeed anymore longer happened right really")
OWN_SENTENCE = re.compile(r"(?:i|we|my|our)\b\S* \S+ \S+", re.IGNORECASE)
LEANS = re.compile(r"\b(?:it|that|there|them|one|so)\b", re.IGNORECASE)


def changes_for(
    question: Question, about: Sequence[Held], reply: Reply, words: str, user: str, now: datetime, today: date
) -> list[Change]:
    """The first names the question. Any new statement rests on a record of the user's `words`."""
    name = content_hash("answer", question.question_id, words, now, length=15)
    record, new_id, ids = Record(f"r{name}", "event", words, now), f"u{name}", [held.id for held in about]
    known = FILLER.union(*(held.terms for held in about))
    detail = _told(reply.detail, user, today) if stems(reply.detail) - known else ""
    alone = detail if OWN_SENTENCE.match(reply.detail) and not LEANS.search(reply.detail) else ""
    frame = about[0].now.frame if question.kind in ("fading", "doubt") else "situation"
    # Words that lean on the question keep it beside them.
    aside = alone or f"Asked “{question.text}”, {_name(user)} said: “{words}”"
    statement = aside if detail or reply.stance == "words" else ""

    match question.kind, reply.stance:
        case "tension", "first" | "second":
            right, wrong = ids if reply.stance == "first" else ids[::-1]
            changes = [Change("dispute", wrong), Change("confirm", right)]
        case "tension", "changed" | "both":
            changes = [Change("supersede" if reply.stance == "changed" else "reconcile", ids[0], other=ids[1])]
        case "tension" | "fading" | "doubt", "neither" | "wrong":
            changes = [Change("dispute", each) for each in ids]
        case ("fading" | "doubt", "yes") | ("plan", "later"):
            changes, frame = [Change("confirm", ids[0])], about[0].now.frame
        case "fading" | "doubt", "no":
            replaces = alone and (MOVING.search(alone) or stems(reply.detail) & about[0].terms)
            statement = alone if replaces else _joined(state_ended(about[0]), detail)
            changes = [Change("supersede", ids[0], other=new_id)]
            frame = "situation" if frame == "plan" else frame
        case "plan", "yes" | "no":
            statement = _joined(state_outcome(about[0], reply.stance == "yes"), detail)
            changes, frame = [Change("supersede", ids[0], other=new_id)], "event"
        case "goal", "yes" | "no" | "done" if reviews_goal(question):
            # The goal is what changes. A bare "yes" is no belief.
            changes = [] if statement else [Change("declare", document=Document(records=[record]))]
        case _:
            changes, statement = [], aside

    if statement:
        statement = (
            statement if statement.startswith(tuple(held.now.subject for held in about)) else capitalised(statement)
        )
        version = Version(
            now, statement if statement.endswith("”") else f"{statement}.", CEILING, now, frame, (record.id,)
        )
        subject = about[0].now.subject if about and question.kind not in ("goal", "follow_up") else user
        node = Node(new_id, (version,), subject, links=tuple(("references", each) for each in ids))
        # With a target, it is forgotten with the belief that was asked about.
        changes.insert(0, Change("declare", next(iter(ids), ""), document=Document(records=[record], beliefs=[node])))
    # Words that take no side leave a question about beliefs open.
    if reply.stance != "words" or question.kind in ("own", "goal", "follow_up"):
        changes[0] = replace(changes[0], reason=reason_for(question, reply.stance, record.id if statement else None))
    return changes


def _told(detail: str, user: str, today: date) -> str:
    detail = re.sub(r"^but ", "", detail, flags=re.IGNORECASE)
    return to_third_person(resolve_dates(detail, today), _name(user))


def _name(user: str) -> str:
    return user.lower() if user == DEFAULT_USER else user


def _joined(statement: str, detail: str) -> str:
    return f"{statement}: {detail}" if detail else statement
