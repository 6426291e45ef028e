"""Beliefs that cannot both hold, and beliefs that the skeptic doubts."""

from collections.abc import Iterator, Set
from dataclasses import replace
from datetime import datetime

from lumen_pipeline.core.rows.questions import Question, Raised
from lumen_pipeline.language.markers import is_negated
from lumen_pipeline.reflection.grammar import stems
from lumen_pipeline.reflection.questions.closing import closed, closed_by_confirmation, closed_if_ended
from lumen_pipeline.reflection.questions.material import Held, Material
from lumen_pipeline.reflection.questions.wording import ask_whether, ask_which
from lumen_pipeline.reflection.questions.worth import importance

SURE = 0.97
FAR_FETCHED = 0.2
WHY = "Both are held, and nothing says that things changed."
WHY_FAR_FETCHED = "A model took these to conflict, though they may well both hold."
WHY_SKEPTIC = "On a second look these seem to conflict."


def tension_questions(material: Material, decided: Set[str]) -> Iterator[Question]:
    for row in material.contradictions:
        pair = _pair(material, row.earlier_belief_id, row.later_belief_id)
        if not pair or row.kind == "nuance":
            continue
        # A side that was retired the moment that the other was said never made a tension.
        ends = [held.now.valid_to for held in pair if held.now.valid_to]
        lasted = bool(ends) and min(ends) > pair[1].now.valid_from and row.kind == "direct"
        if row.resolution == "open" or lasted or not decided.isdisjoint(material.ids("tension", pair)):
            yield _tension(material, *pair, WHY, 1.0, pair[1].now.valid_from, row.resolution == "by_user")


def skeptic_question(material: Material, raised: Raised) -> Question | None:
    """None once a belief that it names is no more."""
    if len(raised.belief_ids) >= 2:
        if not (pair := _pair(material, *raised.belief_ids[:2])):
            return None
        ids = {held.id for held in pair}
        ruled = any(
            row.resolution == "by_user" and {row.earlier_belief_id, row.later_belief_id} == ids
            for row in material.contradictions
        )
        question = _tension(material, *pair, WHY_SKEPTIC, 0.8, raised.raised_at, ruled)
    elif held := material.find(raised.belief_ids[0]):
        why = raised.why or "Its source does not clearly bear it out."
        worth = raised.weight * (0.4 + 0.6 * importance(held, material))
        question = material.question("doubt", [held], ask_whether(held, material.user), why, worth, raised.raised_at)
        if held.stands and held.now.last_confirmed_at > raised.raised_at:
            question = closed_by_confirmation(question, held, held.now.last_confirmed_at)
        question = closed_if_ended(question, held, material) or question
    else:
        return None
    return replace(question, thought_id=raised.thought_id)


def _tension(
    material: Material, one: Held, other: Held, why: str, weight: float, since: datetime, ruled: bool
) -> Question:
    worth = weight * (0.8 + 0.15 * max(importance(one, material), importance(other, material)))
    if _far_fetched(one, other, material.clash.get(frozenset((one.id, other.id)), 0.0)):
        why, worth = WHY_FAR_FETCHED, worth * FAR_FETCHED
    question = material.question("tension", [one, other], ask_which(one, other, material.user), why, worth, since)
    ended = closed_if_ended(question, one, material) or closed_if_ended(question, other, material)
    return ended or (closed(question, "settled", None, None, None) if ruled else question)


def _pair(material: Material, *ids: str) -> tuple[Held, Held] | None:
    found = {held.id: held for key in ids if (held := material.find(key))}
    if len(found) != 2:
        return None
    one, other = sorted(found.values(), key=lambda held: (held.now.valid_from, held.id))
    return one, other


def _far_fetched(one: Held, other: Held, probability: float) -> bool:
    """Unless the model is sure: two beliefs with no word in common, or two that give the same value."""
    if probability >= SURE:
        return False
    if one.terms.isdisjoint(other.terms):
        return True
    if is_negated(one.now.statement) != is_negated(other.now.statement):
        return False
    values = [(stems(a.clause.rest), b) for a, b in ((one, other), (other, one)) if a.clause]
    return any(value and value <= stems(held.now.statement) for value, held in values)
