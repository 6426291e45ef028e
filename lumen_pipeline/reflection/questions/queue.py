"""Gather the questions, apply what the user has said, and put the open ones in order."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from lumen_pipeline.beliefs.words import words
from lumen_pipeline.core.rows.questions import Proposal, Question, Raised
from lumen_pipeline.errors import LumenError
from lumen_pipeline.reflection.questions.decisions import ADD, Verdict, text_in, verdicts
from lumen_pipeline.reflection.questions.fading import fading_questions
from lumen_pipeline.reflection.questions.material import Material, priority_of, question_id
from lumen_pipeline.reflection.questions.ordering import in_order, without_goals_asked_twice, without_repeats
from lumen_pipeline.reflection.questions.plans import plan_questions
from lumen_pipeline.reflection.questions.tensions import skeptic_question, tension_questions
from lumen_pipeline.store.journal import Entry

WHY = {"goal": "A goal needs the answer.", "investigation": "It came up while looking into another question."}


def form_queue(
    material: Material,
    entries: Sequence[Entry],
    raised: Iterable[Raised],
    proposals: Iterable[Proposal],
    clock: datetime,
) -> list[Question]:
    """The open questions by rank, and then the others, the last closed first. `entries` are those that stand."""
    decided = {verdict.question_id: verdict for verdict in verdicts(entries)}
    proposed = {proposal.question_id: proposal for proposal in proposals}
    found: dict[str, Question] = {}
    for question in (
        *_own(entries),
        *tension_questions(material, decided.keys()),
        *plan_questions(material, clock, decided.keys()),
        *fading_questions(material, clock, decided.keys()),
        *filter(None, (_raised(material, each) for each in raised)),
    ):
        found.setdefault(question.question_id, question)
    questions = []
    for question in found.values():
        names = (question.question_id, *question.former_ids)
        if proposal := next((proposed[name] for name in names if name in proposed), None):
            question = _with_proposal(question, proposal, material)
        if made := [decided[name] for name in names if name in decided]:
            question = _with_verdict(question, max(made, key=lambda verdict: verdict.at), material)
        questions.append(question)
    return in_order(without_repeats(without_goals_asked_twice(questions, material), material))


def id_of_text(text: str) -> str:
    return question_id("text", words(text))


def named(questions: Iterable[Question], name: str) -> Question:
    """By the start of its id, or of a former one."""
    name = name.strip().lower()
    found = [
        one for one in questions if name and any(key.startswith(name) for key in (one.question_id, *one.former_ids))
    ]
    if len(found) != 1:
        problem = f"{len(found):,} questions have an id that starts so" if found else "no question has that id"
        raise LumenError(f"{name!r}: {problem}; `lumen questions --all` lists them")
    return found[0]


def _own(entries: Iterable[Entry]) -> Iterator[Question]:
    for entry in entries:
        if entry.kind == ADD:
            text = text_in(entry, "text")
            yield Question(
                question_id=id_of_text(text),
                kind="own",
                text=text,
                why="You added it.",
                priority=10,
                raised_at=entry.at,
            )


def _raised(material: Material, raised: Raised) -> Question | None:
    if raised.belief_ids and (raised.origin == "skeptic" or not raised.text):
        return skeptic_question(material, raised)
    about = [held for key in raised.belief_ids if (held := material.find(key))]
    if not raised.text.strip():
        return None
    keys = {*raised.message_keys, *(claim.message_key for held in about for claim in held.claims)}
    return Question(
        question_id=id_of_text(raised.utc_text or raised.text),
        kind="goal" if raised.origin == "goal" else "follow_up",
        text=" ".join(raised.text.split()),
        why=raised.why or WHY.get(raised.origin, ""),
        priority=priority_of(raised.weight),
        raised_at=raised.raised_at,
        belief_ids=tuple(held.id for held in about),
        statements=tuple(held.now.statement for held in about),
        quotes=tuple(held.quote for held in about),
        message_keys=tuple(sorted(keys)),
        topic_id=about[-1].now.topic_id if about else None,
        thought_id=raised.thought_id,
        goal_id=raised.goal_id,
    )


def _with_proposal(question: Question, proposal: Proposal, material: Material) -> Question:
    grounds = [held for key in proposal.belief_ids if (held := material.find(key)) and held.stands]
    if len(grounds) < len(proposal.belief_ids):
        return question
    return replace(
        question,
        proposed_answer=proposal.answer,
        proposed_from=proposal.url or proposal.source,
        proposed_quote=proposal.quote or None,
    )


def _with_verdict(question: Question, verdict: Verdict, material: Material) -> Question:
    ruled = replace(question, closed_by="user", closed_at=verdict.at, closing_id=verdict.entry_id)
    if verdict.stance is None:
        return replace(ruled, status="dismissed", answer=None)
    # A confirmation wears off in its turn, and then the question is a new one.
    confirms = (question.kind, verdict.stance) in (("fading", "yes"), ("plan", "later"))
    overtaken = question.closed_at is not None and question.closed_at > verdict.at
    if confirms and (overtaken or (question.status == "open" and question.raised_at > verdict.at)):
        return question
    return replace(ruled, status="answered", answer=material.words.get(verdict.record_id or "") or verdict.stance)
