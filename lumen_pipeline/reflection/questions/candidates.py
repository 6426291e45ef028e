"""Find what is worth asking: conflicts, doubts, overdue plans, fading beliefs and goals that need a review.

A candidate that later evidence has answered comes back closed. One whose id is in `decided` is kept even if it would no
longer be asked, so that the user's decision stays visible.
"""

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
from lumen_pipeline.reflection.questions.relevance import is_calendar_event, is_long_running, is_worth_checking
from lumen_pipeline.reflection.questions.rows import REVIEW, Closer, Question, RaisedQuestion
from lumen_pipeline.reflection.questions.wording import ask_outcome, ask_still, ask_whether, ask_which, intent_of
from lumen_pipeline.synthesis.markup import day, month

SURE = 0.97
FAR_FETCHED = 0.2
WHY_TENSION = "Both are held, and nothing says that things changed."
WHY_FAR_FETCHED = "A model took these to conflict, though they may well both hold."
WHY_SKEPTIC = "On a second look these seem to conflict."

GRACE = timedelta(days=60)  # after "not yet"
TAKEN_FOR_GRANTED_WEIGHT = 0.6
FRAGMENT_WEIGHT = 0.3
MIN_PLAN_WORTH = 0.15
ENDINGS = stems("finish complete do go attend pass fail win miss skip cancel drop abandon postpone submit return")
# Preparing for a thing is not doing it.
PREPARING = stems("book sign enter register pay plan prepare train order pack decide want need buy start")

KEPT_SHARE = 0.9
MIN_SILENCE = 120  # days
MIN_IMPORTANCE = 0.7
OVERTAKEN_WEIGHT = 0.5

MAX_GOAL_QUESTIONS = 8
GOAL_WEIGHTS = {"unclear": 0.85, "overdue": 0.8, "stale": 0.65}
NEED_WEIGHT = 0.5
# A goal that nobody has mentioned for years is hardly worth a question.
GOAL_HALF_LIFE = timedelta(days=365)
HOW_TO_ANSWER = "Answer yes, done, or no to drop it."


def tension_questions(index: BeliefIndex, decided: Set[str]) -> Iterator[Question]:
    """Yield a question for each pair of beliefs that cannot both hold."""
    for row in index.contradictions:
        if row.kind == "nuance" or not (pair := _pair(index, row.earlier_belief_id, row.later_belief_id)):
            continue
        # A side that was retired the moment that the other was said never made a tension.
        ends = [belief.current.valid_to for belief in pair if belief.current.valid_to]
        lasted = bool(ends) and min(ends) > pair[1].current.valid_from and row.kind != "update"
        if row.resolution == "open" or lasted or not decided.isdisjoint(index.ids("tension", pair)):
            yield _tension(index, *pair, WHY_TENSION, 1.0, pair[1].current.valid_from, row.resolution == "by_user")


def skeptic_question(index: BeliefIndex, raised: RaisedQuestion) -> Question | None:
    """Return the question for a skeptic's finding, or None once a belief that it names is gone."""
    if len(raised.belief_ids) >= 2:
        if not (pair := _pair(index, *raised.belief_ids[:2])):
            return None
        ids = {belief.id for belief in pair}
        ruled = any(
            row.resolution == "by_user" and {row.earlier_belief_id, row.later_belief_id} == ids
            for row in index.contradictions
        )
        question = _tension(index, *pair, WHY_SKEPTIC, 0.8, raised.raised_at, ruled)
    elif belief := index.find(raised.belief_ids[0]):
        why = raised.why or "Its source does not clearly bear it out."
        worth = raised.weight * (0.4 + 0.6 * importance(belief, index))
        question = index.question("doubt", [belief], ask_whether(belief, index.user), why, worth, raised.raised_at)
        if belief.stands and belief.current.last_confirmed_at > raised.raised_at:
            question = _closed_by_confirmation(question, belief, belief.current.last_confirmed_at)
        question = _closed_if_ended(question, belief, index) or question
    else:
        return None
    return replace(question, thought_id=raised.thought_id)


def plan_questions(index: BeliefIndex, clock: datetime, decided: Set[str]) -> Iterator[Question]:
    """Yield a question for each plan whose date has passed, while it still matters how it went."""
    for belief in index.beliefs.values():
        if belief.current.frame != "plan" or not (window := window_of(belief.current.statement, belief.said_on)):
            continue
        index.consulted.add(belief.id)
        forced = bool(decided) and not decided.isdisjoint(index.ids("plan", [belief]))
        # A window is on the user's calendar, so times are compared with it on their clock.
        now = local_time(clock, belief.zone)
        given_up = (
            belief.current.withdrawn or local_time(belief.current.valid_to or datetime.max, belief.zone) < window.end
        )
        if not forced and (now < window.end or given_up or (belief.clause and is_negated(belief.clause.verb))):
            continue
        worth = _plan_worth(belief, index, window, now)
        if not forced and (worth < MIN_PLAN_WORTH or is_calendar_event(belief.current.statement)):
            continue
        why = f"The date has passed, and it has not come up as done since {month(belief.said_on)}."
        confirmed = belief.current.last_confirmed_at
        put_off = local_time(confirmed, belief.zone) >= window.end
        since = confirmed + GRACE if put_off else window.end
        question = index.question("plan", [belief], ask_outcome(belief, index.user), why, worth, since)
        ended = _closed_if_ended(question, belief, index) or _closed_by_outcome(question, belief, index, window)
        if not ended and (clock if put_off else now) < since:
            ended = _closed_by_confirmation(question, belief, confirmed)
        yield ended or question


def fading_questions(index: BeliefIndex, clock: datetime, decided: Set[str]) -> Iterator[Question]:
    """Yield a question for each belief that may well have changed, and that nobody has mentioned for a long time."""
    for belief in index.beliefs.values():
        forced = bool(decided) and not decided.isdisjoint(index.ids("fading", [belief]))
        if not (forced or _is_worth_a_check(belief, index.user)):
            continue
        index.consulted.add(belief.id)
        if not (lapse := _last_lapse(belief, clock)) and not forced:
            continue
        weight = max(MIN_IMPORTANCE, importance(belief, index))
        version, since, until = lapse or (belief.current, belief.said_at, None)
        left = belief_at(version, until or clock).confidence
        lost = 1 - left / version.fresh_confidence if version.fresh_confidence else 0.0
        # What was followed by news of a change has probably been overtaken, though nothing superseded it.
        overtaken = any(claim.marks_change for other in index.sequels(belief) for claim in other.claims)
        worth = weight * (0.5 + min(lost, 0.3)) * (OVERTAKEN_WEIGHT if overtaken else 1)
        why = (
            f"It last came up in {month(local_day(version.last_confirmed_at, belief.zone))}, and its confidence "
            f"has faded from {version.fresh_confidence:.0%} to {left:.0%}."
        )
        question = index.question("fading", [belief], ask_still(belief, index.user), why, worth, since)
        ended = _closed_if_ended(question, belief, index)
        if until and belief.current.last_confirmed_at > version.last_confirmed_at and not ended:
            ended = _closed_by_confirmation(question, belief, until)
        yield (
            ended or (belief.current.frame == "plan" and _closed_by_outcome(question, belief, index, None)) or question
        )


def goal_questions(goal_list: GoalList, now: datetime, zone: tzinfo) -> list[RaisedQuestion]:
    """Return the most valuable questions about active goals: whether one still stands, and what it needs to know."""
    raised = []
    for goal in goal_list.goals:
        if goal.status != "active" or goal.parent_id:
            continue
        events = goal_list.events[goal.goal_id]
        steps = [step for step in goal_list.goals if step.parent_id == goal.goal_id]
        worth = min(goal.priority / 7, 1.15) * 0.5 ** max((now.date() - goal.updated_at.date()) / GOAL_HALF_LIFE, 0)
        keys = tuple(sorted({key for each in (goal, *steps) for key in each.message_keys}))
        utc_text = next(_review_question(goal, events, UTC))[0] if goal.review else None
        raised += [
            RaisedQuestion(
                "goal", goal.updated_at, (), text, why, goal.goal_id, round(weight * worth, 2), None, keys, utc_text
            )
            for text, why, weight in (
                _review_question(goal, events, zone) if goal.review else _needed_facts(goal, events, steps)
            )
        ]
    return sorted(raised, key=lambda each: -each.weight)[:MAX_GOAL_QUESTIONS]


def _tension(
    index: BeliefIndex,
    one: BeliefHistory,
    other: BeliefHistory,
    why: str,
    weight: float,
    since: datetime,
    ruled: bool,
) -> Question:
    worth = weight * (0.8 + 0.15 * max(importance(one, index), importance(other, index)))
    if _far_fetched(one, other, index.conflict_scores.get(frozenset((one.id, other.id)), 0.0)):
        why, worth = WHY_FAR_FETCHED, worth * FAR_FETCHED
    question = index.question("tension", [one, other], ask_which(one, other, index.user), why, worth, since)
    ended = _closed_if_ended(question, one, index) or _closed_if_ended(question, other, index)
    return ended or (_closed(question, "settled", None, None, None) if ruled else question)


def _pair(index: BeliefIndex, *ids: str) -> tuple[BeliefHistory, BeliefHistory] | None:
    found = {belief.id: belief for key in ids if (belief := index.find(key))}
    if len(found) != 2:
        return None
    one, other = sorted(found.values(), key=lambda belief: (belief.current.valid_from, belief.id))
    return one, other


def _far_fetched(one: BeliefHistory, other: BeliefHistory, probability: float) -> bool:
    """Return True if two beliefs share no word or give the same value, unless the model is sure of their conflict."""
    if probability >= SURE:
        return False
    if one.terms.isdisjoint(other.terms):
        return True
    if is_negated(one.current.statement) != is_negated(other.current.statement):
        return False
    values = [(stems(a.clause.rest), b) for a, b in ((one, other), (other, one)) if a.clause]
    return any(value and value <= stems(belief.current.statement) for value, belief in values)


def _closed_by_outcome(
    question: Question, plan: BeliefHistory, index: BeliefIndex, window: Window | None
) -> Question | None:
    """Close the question with the first later belief that tells how the plan went, if there is one."""
    report = next((other for other in index.sequels(plan) if _reports(other, plan, window)), None)
    return _closed_by_belief(question, "reported", report) if report else None


def _reports(later: BeliefHistory, plan: BeliefHistory, window: Window | None) -> bool:
    """Return True if the later belief tells how the plan went."""
    told, meant = later.clause, plan.clause
    if not told or not meant or later.current.frame == "plan" or is_hedged(later.current.statement):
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
    in_time = window is not None and local_time(later.current.valid_from, later.zone) >= window.start
    return not did.isdisjoint(ENDINGS) or (
        in_time and (told.subject == meant.subject or bool(stems(told.subject) & shared))
    )


def _plan_worth(plan: BeliefHistory, index: BeliefIndex, window: Window, clock: datetime) -> float:
    """Rate an overdue plan. One made months ahead matters for months, and one for tomorrow only for a fortnight."""
    ahead, overdue = (window.end - plan.current.valid_from).days, max(0, (clock - window.end).days)
    worth: float = (0.85 + 0.1 * importance(plan, index)) * 0.5 ** (overdue / min(540, 7 + 6 * max(1, ahead)))
    worth *= 1 if is_whole(plan) else FRAGMENT_WEIGHT
    # Most plans are too old to ask about, and need no search for later beliefs.
    return worth * TAKEN_FOR_GRANTED_WEIGHT if worth >= MIN_PLAN_WORTH and _taken_for_granted(plan, index) else worth


def _taken_for_granted(plan: BeliefHistory, index: BeliefIndex) -> bool:
    """Return True if a later belief presupposes the plan's object: "Dana's boat leaks" after "wants to buy a boat"."""
    intent = intent_of(plan.clause) if plan.clause else None
    objects = stems(found[1]) if intent and (found := re.match(r"an? (?:new )?(\w+)", intent.rest)) else frozenset()
    return any(other.clause and stems(other.clause.subject) & objects for other in index.sequels(plan))


def _is_worth_a_check(belief: BeliefHistory, user: str) -> bool:
    if belief.current.frame == "plan":
        is_under_way = is_long_running(belief, user) and is_whole(belief)
        return is_under_way and window_of(belief.current.statement, belief.said_on) is None
    return is_worth_checking(belief, user) and is_a_state(belief) and not is_guessed(belief)


def _last_lapse(belief: BeliefHistory, clock: datetime) -> tuple[BeliefVersion, datetime, datetime | None] | None:
    """Return the last time that a belief went unmentioned for too long: its version then, the start and the end."""
    until, said_at = belief.current.valid_to, belief.current.last_confirmed_at
    for version in reversed(belief.versions):
        if version.last_confirmed_at < said_at:
            until, said_at = said_at, version.last_confirmed_at
        decay = Decay(version.decay_policy, version.decay_days, version.decay_amount)
        days = decay.days_until_below(version.fresh_confidence, max(1e-9, KEPT_SHARE * version.fresh_confidence))
        days = max(MIN_SILENCE, days)
        if math.isfinite(days) and days <= ((until or clock) - said_at) / timedelta(days=1):
            return version, said_at + timedelta(days=math.floor(days)), until
    return None


def _review_question(goal: Goal, events: Sequence[GoalEvent], zone: tzinfo) -> Iterator[tuple[str, str, float]]:
    """Yield the text, reason and weight. The text holds a date, so that a later review is a new question."""
    if goal.review == "unclear" and (event := last_event(events, "unclear")):
        occasion = f"On {day(event.happened_at, zone)} you said {quoted(event.quote or '')}."
        why = "That may have ended it."
    elif goal.review == "overdue" and goal.deadline:
        occasion, why = f"It was due on {goal.deadline.date()}.", "Its deadline has passed."
    else:
        occasion, why = f"It last came up on {day(goal.updated_at, zone)}.", "It has gone quiet."
    yield f"{REVIEW}“{goal.statement}”? {occasion}", f"{why} {HOW_TO_ANSWER}", GOAL_WEIGHTS[goal.review or "stale"]


def _needed_facts(goal: Goal, events: Sequence[GoalEvent], steps: Sequence[Goal]) -> Iterator[tuple[str, str, float]]:
    if goal.statement.startswith(TRACKING) and not last_event(events, "progress"):
        why = "You asked to keep track of it, and there is nothing on record since."
        yield f"What is the latest on “{goal.statement.removeprefix(TRACKING)}”?", why, NEED_WEIGHT
    for step in steps:
        yield from ((need, f"The steps of “{goal.statement}” depend on it.", NEED_WEIGHT) for need in step.needs)


def _closed(question: Question, by: Closer, at: datetime | None, key: str | None, words: str | None) -> Question:
    return replace(question, status="closed", closed_by=by, closed_at=at, closing_id=key, answer=words)


def _closed_by_belief(question: Question, by: Closer, belief: BeliefHistory, at: datetime | None = None) -> Question:
    keys = {*question.message_keys, *(claim.message_key for claim in belief.claims)}
    resting = replace(question, message_keys=tuple(sorted(keys)))
    return _closed(resting, by, at or belief.current.valid_from, belief.id, belief.current.statement)


def _closed_by_confirmation(question: Question, belief: BeliefHistory, at: datetime) -> Question:
    """Close the question with the words said at that time. `lumen confirm` leaves none."""
    claim = next((claim for claim in belief.claims if claim.said_at == at), None)
    return _closed(question, "confirmed", at, claim.message_key if claim else belief.id, claim.quote if claim else None)


def _closed_if_ended(question: Question, belief: BeliefHistory, index: BeliefIndex) -> Question | None:
    if successor := index.find(belief.current.superseded_by or ""):
        return _closed_by_belief(question, "superseded", successor, belief.current.valid_to)
    return _closed(question, "withdrawn", None, belief.id, None) if belief.current.withdrawn else None
