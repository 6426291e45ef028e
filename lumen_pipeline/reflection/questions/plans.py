"""Plans whose date has passed."""

import re
from collections.abc import Iterator, Set
from datetime import datetime, timedelta

from lumen_pipeline.core.rows.questions import Question
from lumen_pipeline.core.times import local_time
from lumen_pipeline.language.markers import is_hedged, is_negated
from lumen_pipeline.language.periods import Window, window_of
from lumen_pipeline.reflection.grammar import stems
from lumen_pipeline.reflection.questions.closing import closed_by_belief, closed_by_confirmation, closed_if_ended
from lumen_pipeline.reflection.questions.material import Held, Material
from lumen_pipeline.reflection.questions.wording import ask_outcome, intent_of
from lumen_pipeline.reflection.questions.worth import importance, is_whole
from lumen_pipeline.synthesis.markup import month

GRACE = timedelta(days=60)  # after "not yet"
CAME_UP_SINCE = 0.6
FRAGMENT = 0.3
ENDINGS = stems("finish complete do go attend pass fail win miss skip cancel drop abandon postpone submit return")
# Preparing for a thing is not doing it.
PREPARING = stems("book sign enter register pay plan prepare train order pack decide want need buy start")


def plan_questions(material: Material, clock: datetime, decided: Set[str]) -> Iterator[Question]:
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
        worth = _worth(held, material, window, now)
        confirmed = held.now.last_confirmed_at
        put_off = local_time(confirmed, held.zone) >= window.end
        since = confirmed + GRACE if put_off else window.end
        question = material.question("plan", [held], ask_outcome(held, material.user), why, worth, since)
        ended = closed_if_ended(question, held, material) or reported_outcome(question, held, material, window)
        if not ended and (clock if put_off else now) < since:
            ended = closed_by_confirmation(question, held, confirmed)
        yield ended or question


def reported_outcome(question: Question, plan: Held, material: Material, window: Window | None) -> Question | None:
    """Closed by the first later belief that tells how the plan went."""
    report = next((other for other in material.sequels(plan) if _reports(other, plan, window)), None)
    return closed_by_belief(question, "reported", report) if report else None


def _reports(later: Held, plan: Held, window: Window | None) -> bool:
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


def _worth(plan: Held, material: Material, window: Window, clock: datetime) -> float:
    """A plan made months ahead is remembered for months. One for tomorrow is stale in a fortnight."""
    ahead, overdue = (window.end - plan.now.valid_from).days, max(0, (clock - window.end).days)
    worth: float = (0.85 + 0.1 * importance(plan, material)) * 0.5 ** (overdue / min(540, 7 + 6 * max(1, ahead)))
    return worth * (CAME_UP_SINCE if _taken_for_granted(plan, material) else 1) * (1 if is_whole(plan) else FRAGMENT)


def _taken_for_granted(plan: Held, material: Material) -> bool:
    """Whether a later belief is about the plan's object, as "Dana's boat leaks" after "Dana wants to buy a boat"."""
    intent = intent_of(plan.clause) if plan.clause else None
    objects = stems(found[1]) if intent and (found := re.match(r"an? (?:new )?(\w+)", intent.rest)) else frozenset()
    return any(other.clause and stems(other.clause.subject) & objects for other in material.sequels(plan))
