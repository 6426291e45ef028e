"""Beliefs that cannot both hold, and beliefs that the skeptic doubts."""

import math
import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from datetime import UTC, datetime, timedelta, tzinfo

from lumen_pipeline.beliefs.confidence import Decay
from lumen_pipeline.beliefs.model import belief_at
from lumen_pipeline.core.rows.beliefs import BeliefVersion
from lumen_pipeline.core.times import local_day, local_time
from lumen_pipeline.language.markers import is_hedged, is_negated
from lumen_pipeline.language.periods import Window, window_of
from lumen_pipeline.reflection.beliefs import quoted
from lumen_pipeline.reflection.goals.patterns import TRACKING
from lumen_pipeline.reflection.goals.rows import Goal, GoalEvent, last_event
from lumen_pipeline.reflection.goals.status import GoalList
from lumen_pipeline.reflection.grammar import stems
from lumen_pipeline.reflection.questions.beliefs import (
    BeliefHistory,
    BeliefIndex,
    importance,
    is_a_state,
    is_guessed,
    is_whole,
)
from lumen_pipeline.reflection.questions.rows import REVIEW, Closer, Question, RaisedQuestion
from lumen_pipeline.reflection.questions.wording import ask_outcome, ask_still, ask_whether, ask_which, intent_of
from lumen_pipeline.synthesis.markup import day, month

SURE = 0.97
FAR_FETCHED = 0.2
WHY_TENSION = "Both are held, and nothing says that things changed."
WHY_FAR_FETCHED = "A model took these to conflict, though they may well both hold."
WHY_SKEPTIC = "On a second look these seem to conflict."


def tension_questions(material: BeliefIndex, decided: Set[str]) -> Iterator[Question]:
    for row in material.contradictions:
        pair = _pair(material, row.earlier_belief_id, row.later_belief_id)
        if not pair or row.kind == "nuance":
            continue
        # A side that was retired the moment that the other was said never made a tension.
        ends = [held.now.valid_to for held in pair if held.now.valid_to]
        lasted = bool(ends) and min(ends) > pair[1].now.valid_from and row.kind == "direct"
        if row.resolution == "open" or lasted or not decided.isdisjoint(material.ids("tension", pair)):
            yield _tension(material, *pair, WHY_TENSION, 1.0, pair[1].now.valid_from, row.resolution == "by_user")


def skeptic_question(material: BeliefIndex, raised: RaisedQuestion) -> Question | None:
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
            question = _closed_by_confirmation(question, held, held.now.last_confirmed_at)
        question = _closed_if_ended(question, held, material) or question
    else:
        return None
    return replace(question, thought_id=raised.thought_id)


def _tension(
    material: BeliefIndex,
    one: BeliefHistory,
    other: BeliefHistory,
    why: str,
    weight: float,
    since: datetime,
    ruled: bool,
) -> Question:
    worth = weight * (0.8 + 0.15 * max(importance(one, material), importance(other, material)))
    if _far_fetched(one, other, material.clash.get(frozenset((one.id, other.id)), 0.0)):
        why, worth = WHY_FAR_FETCHED, worth * FAR_FETCHED
    question = material.question("tension", [one, other], ask_which(one, other, material.user), why, worth, since)
    ended = _closed_if_ended(question, one, material) or _closed_if_ended(question, other, material)
    return ended or (_closed(question, "settled", None, None, None) if ruled else question)


def _pair(material: BeliefIndex, *ids: str) -> tuple[BeliefHistory, BeliefHistory] | None:
    found = {held.id: held for key in ids if (held := material.find(key))}
    if len(found) != 2:
        return None
    one, other = sorted(found.values(), key=lambda held: (held.now.valid_from, held.id))
    return one, other


def _far_fetched(one: BeliefHistory, other: BeliefHistory, probability: float) -> bool:
    """Unless the model is sure: two beliefs with no word in common, or two that give the same value."""
    if probability >= SURE:
        return False
    if one.terms.isdisjoint(other.terms):
        return True
    if is_negated(one.now.statement) != is_negated(other.now.statement):
        return False
    values = [(stems(a.clause.rest), b) for a, b in ((one, other), (other, one)) if a.clause]
    return any(value and value <= stems(held.now.statement) for value, held in values)


GRACE = timedelta(days=60)  # after "not yet"
TAKEN_FOR_GRANTED_WEIGHT = 0.6
FRAGMENT_WEIGHT = 0.3
ENDINGS = stems("finish complete do go attend pass fail win miss skip cancel drop abandon postpone submit return")
# Preparing for a thing is not doing it.
PREPARING = stems("book sign enter register pay plan prepare train order pack decide want need buy start")


def plan_questions(material: BeliefIndex, clock: datetime, decided: Set[str]) -> Iterator[Question]:
    for held in material.beliefs.values():
        window = window_of(held.now.statement, held.said_on) if held.now.frame == "plan" else None
        if not window:
            continue
        forced = bool(decided) and not decided.isdisjoint(material.ids("plan", [held]))
        # A window is on the user's calendar, so times are compared with it on their clock.
        now = local_time(clock, held.zone)
        given_up = held.now.withdrawn or local_time(held.now.valid_to or datetime.max, held.zone) < window.end
        if not forced and (now < window.end or given_up or (held.clause and is_negated(held.clause.verb))):
            continue
        why = f"The date has passed, and it has not come up as done since {month(held.said_on)}."
        worth = _plan_worth(held, material, window, now)
        confirmed = held.now.last_confirmed_at
        put_off = local_time(confirmed, held.zone) >= window.end
        since = confirmed + GRACE if put_off else window.end
        question = material.question("plan", [held], ask_outcome(held, material.user), why, worth, since)
        ended = _closed_if_ended(question, held, material) or reported_outcome(question, held, material, window)
        if not ended and (clock if put_off else now) < since:
            ended = _closed_by_confirmation(question, held, confirmed)
        yield ended or question


def reported_outcome(
    question: Question, plan: BeliefHistory, material: BeliefIndex, window: Window | None
) -> Question | None:
    """Closed by the first later belief that tells how the plan went."""
    report = next((other for other in material.sequels(plan) if _reports(other, plan, window)), None)
    return _closed_by_belief(question, "reported", report) if report else None


def _reports(later: BeliefHistory, plan: BeliefHistory, window: Window | None) -> bool:
    told, meant = later.clause, plan.clause
    if not told or not meant or later.now.frame == "plan" or is_hedged(later.now.statement):
        return False
    if not told.is_past or any(int(year) < plan.said_on.year for year in re.findall(r"\b(?:19|20)\d\d\b", told.rest)):
        return False
    intent = intent_of(meant)
    did = stems(told.next_word if told.verb in ("has", "have") else told.verb)
    doing = stems(intent.verb) if intent else frozenset()
    things = plan.terms - doing - stems(meant.verb)
    shared = things & later.terms - (stems(meant.subject) if intent else frozenset())
    same_thing = bool(shared & plan.names) or len(shared) >= 2 or (bool(shared) and 2 * len(shared) >= len(things))
    if intent and told.subject == intent.who and shared and told.lemma == intent.verb:
        return same_thing or not (plan.names and later.names)
    if not same_thing or not did.isdisjoint(PREPARING):
        return False
    in_time = window is not None and local_time(later.now.valid_from, later.zone) >= window.start
    return not did.isdisjoint(ENDINGS) or (
        in_time and (told.subject == meant.subject or bool(stems(told.subject) & shared))
    )


def _plan_worth(plan: BeliefHistory, material: BeliefIndex, window: Window, clock: datetime) -> float:
    """A plan made months ahead is remembered for months. One for tomorrow is stale in a fortnight."""
    ahead, overdue = (window.end - plan.now.valid_from).days, max(0, (clock - window.end).days)
    worth: float = (0.85 + 0.1 * importance(plan, material)) * 0.5 ** (overdue / min(540, 7 + 6 * max(1, ahead)))
    return (
        worth
        * (TAKEN_FOR_GRANTED_WEIGHT if _taken_for_granted(plan, material) else 1)
        * (1 if is_whole(plan) else FRAGMENT_WEIGHT)
    )


def _taken_for_granted(plan: BeliefHistory, material: BeliefIndex) -> bool:
    """Whether a later belief is about the plan's object, as "Dana's boat leaks" after "Dana wants to buy a boat"."""
    intent = intent_of(plan.clause) if plan.clause else None
    objects = stems(found[1]) if intent and (found := re.match(r"an? (?:new )?(\w+)", intent.rest)) else frozenset()
    return any(other.clause and stems(other.clause.subject) & objects for other in material.sequels(plan))


KEPT_SHARE = 0.9
SHORTEST_SILENCE = 120  # days
LEAST_IMPORTANCE = 0.55
PLAN_IMPORTANCE = 0.7
OVERTAKEN_WEIGHT = 0.5


def fading_questions(material: BeliefIndex, clock: datetime, decided: Set[str]) -> Iterator[Question]:
    """One that the user has `decided` on keeps its row, even if it would not be asked by this clock."""
    for held in material.beliefs.values():
        forced = bool(decided) and not decided.isdisjoint(material.ids("fading", [held]))
        lapse = _last_lapse(held, clock)
        if not (lapse or forced):
            continue
        weight = _fading_weight(held, material)
        if weight < LEAST_IMPORTANCE and not forced:
            continue
        version, since, until = lapse or (held.now, held.said_at, None)
        left = belief_at(version, until or clock).confidence
        lost = 1 - left / version.fresh_confidence if version.fresh_confidence else 0.0
        # What was followed by news of a change has probably been overtaken, though nothing superseded it.
        overtaken = any(claim.marks_change for other in material.sequels(held) for claim in other.claims)
        worth = weight * (0.5 + min(lost, 0.3)) * (OVERTAKEN_WEIGHT if overtaken else 1)
        why = (
            f"It last came up in {month(local_day(version.last_confirmed_at, held.zone))}, and its confidence "
            f"has faded from {version.fresh_confidence:.0%} to {left:.0%}."
        )
        question = material.question("fading", [held], ask_still(held, material.user), why, worth, since)
        ended = _closed_if_ended(question, held, material)
        if until and held.now.last_confirmed_at > version.last_confirmed_at and not ended:
            ended = _closed_by_confirmation(question, held, until)
        yield ended or (held.now.frame == "plan" and reported_outcome(question, held, material, None)) or question


def _fading_weight(held: BeliefHistory, material: BeliefIndex) -> float:
    if held.now.frame == "plan":
        undated = window_of(held.now.statement, held.said_on) is None
        meant = undated and held.clause and intent_of(held.clause) and is_whole(held)
        return max(PLAN_IMPORTANCE, importance(held, material)) if meant else 0.0
    return importance(held, material) if is_a_state(held) and not is_guessed(held) else 0.0


def _last_lapse(held: BeliefHistory, clock: datetime) -> tuple[BeliefVersion, datetime, datetime | None] | None:
    """The last time that it went unsaid for too long: the belief then, from when, and until when."""
    until, said_at = held.now.valid_to, held.now.last_confirmed_at
    for version in reversed(held.versions):
        if version.last_confirmed_at < said_at:
            until, said_at = said_at, version.last_confirmed_at
        decay = Decay(version.decay_policy, version.decay_days, version.decay_amount)
        days = decay.days_until_below(version.fresh_confidence, max(1e-9, KEPT_SHARE * version.fresh_confidence))
        days = max(SHORTEST_SILENCE, days)
        if math.isfinite(days) and days <= ((until or clock) - said_at) / timedelta(days=1):
            return version, said_at + timedelta(days=math.floor(days)), until
    return None


MAX_GOAL_QUESTIONS = 8
GOAL_WEIGHTS = {"unclear": 0.85, "overdue": 0.8, "stale": 0.65}
NEED_WEIGHT = 0.5
# A goal that nobody has mentioned for years is hardly worth a question.
GOAL_HALF_LIFE = timedelta(days=365)
HOW_TO_ANSWER = "Answer yes, done, or no to drop it."


def goal_questions(standing: GoalList, now: datetime, zone: tzinfo) -> list[RaisedQuestion]:
    raised = []
    for goal in standing.goals:
        if goal.status != "active" or goal.parent_id:
            continue
        story = standing.events[goal.goal_id]
        steps = [step for step in standing.goals if step.parent_id == goal.goal_id]
        worth = min(goal.priority / 7, 1.15) * 0.5 ** max((now.date() - goal.updated_at.date()) / GOAL_HALF_LIFE, 0)
        keys = tuple(sorted({key for each in (goal, *steps) for key in each.message_keys}))
        utc_text = next(_review_question(goal, story, UTC))[0] if goal.review else None
        raised += [
            RaisedQuestion(
                "goal", goal.updated_at, (), text, why, goal.goal_id, round(weight * worth, 2), None, keys, utc_text
            )
            for text, why, weight in (
                _review_question(goal, story, zone) if goal.review else _needed_facts(goal, story, steps)
            )
        ]
    return sorted(raised, key=lambda each: -each.weight)[:MAX_GOAL_QUESTIONS]


def _review_question(goal: Goal, story: Sequence[GoalEvent], zone: tzinfo) -> Iterator[tuple[str, str, float]]:
    """The date makes a later doubt about the same goal a new question."""
    if goal.review == "unclear" and (event := last_event(story, "unclear")):
        occasion = f"On {day(event.happened_at, zone)} you said {quoted(event.quote or '')}."
        why = "That may have ended it."
    elif goal.review == "overdue" and goal.deadline:
        occasion, why = f"It was due on {goal.deadline.date()}.", "Its deadline has passed."
    else:
        occasion, why = f"It last came up on {day(goal.updated_at, zone)}.", "It has gone quiet."
    yield f"{REVIEW}“{goal.statement}”? {occasion}", f"{why} {HOW_TO_ANSWER}", GOAL_WEIGHTS[goal.review or "stale"]


def _needed_facts(goal: Goal, story: Sequence[GoalEvent], steps: Sequence[Goal]) -> Iterator[tuple[str, str, float]]:
    if goal.statement.startswith(TRACKING) and not last_event(story, "progress"):
        why = "You asked to keep track of it, and there is nothing on record since."
        yield f"What is the latest on “{goal.statement.removeprefix(TRACKING)}”?", why, NEED_WEIGHT
    for step in steps:
        yield from ((need, f"The steps of “{goal.statement}” depend on it.", NEED_WEIGHT) for need in step.needs)


def _closed(question: Question, by: Closer, at: datetime | None, key: str | None, words: str | None) -> Question:
    return replace(question, status="closed", closed_by=by, closed_at=at, closing_id=key, answer=words)


def _closed_by_belief(question: Question, by: Closer, belief: BeliefHistory, at: datetime | None = None) -> Question:
    keys = {*question.message_keys, *(claim.message_key for claim in belief.claims)}
    resting = replace(question, message_keys=tuple(sorted(keys)))
    return _closed(resting, by, at or belief.now.valid_from, belief.id, belief.now.statement)


def _closed_by_confirmation(question: Question, held: BeliefHistory, at: datetime) -> Question:
    """By the words said then. `lumen confirm` leaves none."""
    claim = next((claim for claim in held.claims if claim.said_at == at), None)
    return _closed(question, "confirmed", at, claim.message_key if claim else held.id, claim.quote if claim else None)


def _closed_if_ended(question: Question, held: BeliefHistory, material: BeliefIndex) -> Question | None:
    if successor := material.find(held.now.superseded_by or ""):
        return _closed_by_belief(question, "superseded", successor, held.now.valid_to)
    return _closed(question, "withdrawn", None, held.id, None) if held.now.withdrawn else None
