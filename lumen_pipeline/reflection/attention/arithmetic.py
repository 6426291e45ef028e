"""Thoughts that need no LLM. Each says only what the store shows, and is None when it has nothing to add."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from lumen_pipeline.beliefs.confidence import BAND_FLOORS, Decay
from lumen_pipeline.core.rows.reflection import ThoughtOutcome
from lumen_pipeline.core.text import counted
from lumen_pipeline.core.times import local_day, local_time
from lumen_pipeline.language.periods import window_of
from lumen_pipeline.query.memory import GroundedBelief
from lumen_pipeline.reflection.attention.concerns import Concern
from lumen_pipeline.reflection.grammar import is_absolute
from lumen_pipeline.reflection.meaning import oldest_first
from lumen_pipeline.reflection.tick import Tick
from lumen_pipeline.reflection.wording import dated, listed, quoted
from lumen_pipeline.synthesis.markup import day, month

SOON = timedelta(days=365)
LEAST_PATTERN, CHANGE_DAYS = 4, 14
DECAY = "FROM belief_history WHERE belief_id = ? AND known_to IS NULL"
SECOND_HAND = {"summary": "a summary, not on anyone's own words", "inferred": "an assistant's answer that was accepted"}


@dataclass(frozen=True, slots=True)
class Idea:
    text: str
    belief_ids: tuple[str, ...]
    outcome: ThoughtOutcome = "noted"
    question: str | None = None


@dataclass(frozen=True)
class Matter:
    """A concern with the beliefs around it."""

    tick: Tick
    concern: Concern
    related: list[GroundedBelief]
    """Near it in meaning, nearest first."""
    close: list[GroundedBelief]
    """Those of them that share a rare word with it. Only an LLM can tell whether the others bear on it."""

    @property
    def beliefs(self) -> list[GroundedBelief]:
        return [self.tick.beliefs[key] for key in self.concern.belief_ids if key in self.tick.beliefs]

    @property
    def replaced(self) -> list[GroundedBelief]:
        return oldest_first(each for each in self.tick.beliefs.values() if each.superseded_by == self.concern.id)


def critique(matter: Matter) -> Idea | None:
    (belief, *rivals), zone = matter.beliefs, matter.tick.zone
    if rivals:
        old, new = oldest_first([belief, rivals[0]])
        return _idea(
            f"{dated(old, zone)} is in conflict with {dated(new, zone)}. {_explanation(matter.tick, old, new)}.",
            old,
            new,
        )
    if belief.state == "suspect":
        return _idea(f"{dated(belief, zone)} is in doubt, because its source is {belief.doubt}.", belief)
    # Where most beliefs are second-hand, that says nothing about this one.
    alike = sum(each.origin == belief.origin for each in matter.tick.beliefs.values())
    if belief.witnesses == 1 and belief.origin in SECOND_HAND and 2 * alike <= len(matter.tick.beliefs):
        return _idea(f"{dated(belief, zone)} rests only on {SECOND_HAND[belief.origin]}.", belief)
    if belief.witnesses == 1 and belief.band == "LOW" and not _due(matter.tick, belief):
        return _idea(f"{dated(belief, zone)} was said once, has not come up since, and has faded to LOW.", belief)
    return None


def elaborate(matter: Matter) -> Idea | None:
    belief, zone = matter.beliefs[0], matter.tick.zone
    if matter.replaced:
        old = matter.replaced[-1]
        held = counted((local_day(belief.valid_from, zone) - local_day(old.valid_from, zone)).days, "day")
        return _idea(f"{dated(belief, zone)} replaced {quoted(old.statement)}, which had held for {held}.", belief, old)
    if belief.witnesses > 1 and belief.evidence:
        times = f"has come up in {belief.witnesses} conversations, last on {day(belief.last_confirmed_at, zone)}"
        return _idea(f"{dated(belief, zone)} {times}: {quoted(belief.evidence[-1].quote)}.", belief)
    near = [other for other in matter.close if other.topic_id == belief.topic_id][:2]
    return (
        _idea(f"{dated(belief, zone)} goes with {listed([dated(each, zone) for each in near])}.", belief, *near)
        if near
        else None
    )


def connect(matter: Matter) -> Idea | None:
    belief, topics, zone = matter.beliefs[0], matter.tick.topics, matter.tick.zone
    for other in matter.close:
        if other.topic_id in topics and other.topic_id != belief.topic_id:
            text = f"{dated(belief, zone)} is close to something from {topics[other.topic_id]}: {dated(other, zone)}."
            return Idea(text, (belief.belief_id, other.belief_id), "linked")
    return None


def abstract(matter: Matter) -> Idea | None:
    tick, topic, zone = matter.tick, matter.concern.topic_id, matter.tick.zone
    beliefs = oldest_first(each for each in tick.beliefs.values() if each.topic_id == topic)
    if topic not in tick.topics or len(beliefs) < LEAST_PATTERN:
        return None
    changes = [(old, tick.beliefs[old.superseded_by]) for old in beliefs if old.superseded_by in tick.beliefs]
    size = f"{counted(len(beliefs), 'belief')} since {month(local_day(beliefs[0].valid_from, zone))}"
    if not changes:
        last = max(beliefs, key=lambda each: each.last_confirmed_at)
        return _idea(
            f"{tick.topics[topic]} is steady: of {size}, none was replaced. The latest is {dated(last, zone)}.", last
        )
    old, new = max(changes, key=lambda change: change[1].valid_from)
    latest = f"The latest change is from {quoted(old.statement)} to {dated(new, zone)}"
    return _idea(f"{tick.topics[topic]} has had {counted(len(changes), 'change')} among {size}. {latest}.", new, old)


def question(matter: Matter) -> Idea | None:
    """When it will need confirming. The queue asks once it does."""
    belief, zone = matter.beliefs[0], matter.tick.zone
    if due := _due(matter.tick, belief):
        return _idea(f"{dated(belief, zone)} is still to come. From {due.date()} it will be asked how it went.", belief)
    floor = dict(BAND_FLOORS).get(belief.band)
    for row in matter.tick.memory.sql(DECAY, [belief.belief_id]) if floor else ():
        decay = Decay(row["decay_policy"], row["decay_days"], row["decay_amount"])
        days = decay.days_until_below(row["fresh_confidence"], floor or 0.0)
        if days < (matter.tick.now + SOON - belief.last_confirmed_at).days:
            when = month(local_day(belief.last_confirmed_at + timedelta(days=days), zone))
            fades = "fades away" if belief.band == "LOW" else f"is no longer {belief.band}"
            return _idea(
                f"{dated(belief, zone)} will need confirming: unless it is said again, it {fades} by {when}.", belief
            )
    return None


def review(matter: Matter) -> Idea | None:
    """Of a question or a goal: what has been heard that bears on it."""
    concern, zone = matter.concern, matter.tick.zone
    if concern.kind == "goal":
        opening = f"The goal {quoted(concern.text)} last moved on {day(concern.changed_at, zone)}."
        heard = oldest_first(matter.beliefs)[-1:]
        latest = (
            f" The latest on it is {dated(heard[0], zone)}." if heard else " Nothing that is believed bears on it yet."
        )
    else:
        opening = f"Unanswered since {day(concern.changed_at, zone)}: {concern.text}"
        since = max((each.last_confirmed_at for each in matter.beliefs), default=concern.changed_at)
        heard = [each for each in matter.close if each.valid_from > since][:1]
        latest = (
            f" The nearest thing said since is {dated(heard[0], zone)}." if heard else " Nothing since bears on it."
        )
        heard = [*matter.beliefs, *heard]
    return _idea(opening + latest, *heard)


def _due(tick: Tick, belief: GroundedBelief) -> datetime | None:
    """The end of a plan's date, while that lies ahead."""
    said_at = belief.evidence[-1].said_at if belief.evidence else belief.valid_from
    window = window_of(belief.statement, local_day(said_at, tick.zone)) if belief.frame == "plan" else None
    return window.end if window and window.end > local_time(tick.now, tick.zone) else None


def _explanation(tick: Tick, old: GroundedBelief, new: GroundedBelief) -> str:
    apart = (new.valid_from - old.last_confirmed_at).days
    if apart < 0:
        return f"The first was said again on {day(old.last_confirmed_at, tick.zone)}, so this is no simple change"
    if old.topic_id != new.topic_id and old.topic_id in tick.topics and new.topic_id in tick.topics:
        topics = f"{tick.topics[old.topic_id]} and {tick.topics[new.topic_id]}"
        return f"They come from {topics}, so they may be about different things"
    if apart < CHANGE_DAYS or new.frame in ("event", "permanent") or is_absolute(old.statement, new.statement):
        return "Time hardly explains it, so one may be a slip or a misreading"
    return f"They were said {apart} days apart, so the first may be out of date"


def _idea(text: str, *beliefs: GroundedBelief) -> Idea:
    return Idea(text, tuple(belief.belief_id for belief in beliefs))


WAYS: dict[str, Callable[[Matter], Idea | None]] = {
    way.__name__: way for way in (elaborate, critique, connect, abstract, question, review)
}
