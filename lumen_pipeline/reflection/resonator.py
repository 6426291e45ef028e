"""The resonator: link beliefs of different topics that changed at about the same time."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Annotated, Literal

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.language.dates import MONTHS
from lumen_pipeline.language.words import word_classes
from lumen_pipeline.query.memory import GroundedBelief
from lumen_pipeline.reflection.beliefs import (
    RARE,
    belief_words,
    dated,
    embed_beliefs,
    listed,
    oldest_first,
    quoted,
    standing_beliefs,
    word_counts,
)
from lumen_pipeline.reflection.grammar import is_past
from lumen_pipeline.reflection.state import ParquetTable
from lumen_pipeline.reflection.tick import ReflectionTask, Tick
from lumen_pipeline.steps.publishing import Upcoming
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.keywords import key_words
from lumen_pipeline.store.publish import PlainTable

MAX_GAP, MAX_COINCIDENCE_GAP = timedelta(days=30), timedelta(days=10)
MAX_BELIEFS, MAX_COMPARED = 2000, 200
MIN_SIMILARITY, MIN_SIMILARITY_WITH_NOUN = 0.55, 0.3
MAX_NAMED = 5
CALENDAR = re.compile(rf"\w*days?|week|month|year|{'|'.join(MONTHS).lower()}")

ANNOUNCED_PER_TICK = 10


@dataclass(frozen=True, slots=True)
class Resonance:
    """A link between two beliefs of different topics that changed together."""

    resonance_id: Annotated[str, "Shared by the links of one group of beliefs."]
    earlier_belief_id: Annotated[str, "The belief that began first."]
    later_belief_id: Annotated[str, "The other."]
    basis: Annotated[Literal["meaning", "time"], "meaning, or time: both replaced a belief within days."]
    days_apart: Annotated[float, "The days between their beginnings."]
    similarity: Annotated[float, "The cosine of their statements."]
    shared: Annotated[str | None, "A rare word that both hold."]
    message_keys: Annotated[tuple[str, ...], "The messages that it rests on. It is forgotten with any of them."]


RESONANCES = ParquetTable("resonances", Resonance)


def find_resonances(tick: Tick) -> list[Resonance]:
    """Return all links. Those that connect the same group of beliefs share an id."""
    held = oldest_first(belief for belief in standing_beliefs(tick) if belief.topic_id)
    links = list(_links(tick, held[-MAX_BELIEFS:], word_counts(held)))
    group = {key: {key} for link in links for key in (link.earlier_belief_id, link.later_belief_id)}
    for link in links:
        joined = group[link.earlier_belief_id] | group[link.later_belief_id]
        group |= dict.fromkeys(joined, joined)
    return [replace(link, resonance_id=content_hash(sorted(group[link.earlier_belief_id]))) for link in links]


def link_resonances(tick: Tick) -> int:
    """Store the links, write a thought for each new group, and return the number of links."""
    known = {link.resonance_id for link in RESONANCES.read(tick.home)}
    links, new = find_resonances(tick), defaultdict(list)
    for link in links:
        if link.resonance_id not in known:
            new[link.resonance_id].append(link)
    for group in list(new.values())[-ANNOUNCED_PER_TICK:]:
        _announce(tick, group)
    RESONANCES.write(tick.home, links)
    return len(links)


def _announce(tick: Tick, links: Sequence[Resonance]) -> None:
    """Write one thought for the links of one group."""
    ids = {key for link in links for key in (link.earlier_belief_id, link.later_belief_id)}
    beliefs = oldest_first(tick.beliefs[key] for key in ids)[:MAX_NAMED]
    topics = list(dict.fromkeys(tick.topics.get(str(belief.topic_id), "another topic") for belief in beliefs))
    changed = listed([dated(belief, tick.zone) for belief in beliefs])
    text = f"These changed together, across {listed(topics)}: {changed}."
    coincide = all(link.basis == "time" for link in links)
    if words := sorted({link.shared for link in links if link.shared}):
        text += f" They share {listed([quoted(word) for word in words])}."
    elif coincide:
        text += " Only their timing links them."
    kind = "coincidence" if coincide else "resonance"
    tick.think("resonator", kind, text, beliefs=[belief.belief_id for belief in beliefs], outcome="linked")


def _links(tick: Tick, beliefs: Sequence[GroundedBelief], counts: Counter[str]) -> Iterator[Resonance]:
    successors = {belief.superseded_by for belief in tick.beliefs.values() if belief.superseded_by}
    at_once, user = _coincidence_gap(tick, len(successors)), key_words(tick.settings.user)
    changed = successors | {
        row["belief_id"] for row in tick.memory.sql("SELECT belief_id FROM claims WHERE marks_change")
    }
    rivals = {frozenset((each.earlier_belief_id, each.later_belief_id)) for each in tick.contradictions}
    vectors = embed_beliefs(tick, beliefs)
    rare = [
        {stem: word for stem, word in belief_words(belief).items() if counts[stem] <= RARE and stem not in user}
        for belief in beliefs
    ]
    for first, earlier in enumerate(beliefs):
        for second, later in enumerate(beliefs[first + 1 : first + 1 + MAX_COMPARED], first + 1):
            if (apart := later.valid_from - earlier.valid_from) > MAX_GAP:
                break
            ids = earlier.belief_id, later.belief_id
            if earlier.topic_id == later.topic_id or changed.isdisjoint(ids) or frozenset(ids) in rivals:
                continue
            similarity = round(float(vectors[first] @ vectors[second]), 3)
            shared = sorted(
                word for stem, word in rare[first].items() if stem in rare[second] and _is_distinctive(word, similarity)
            )
            by_meaning = bool(shared) or (similarity >= MIN_SIMILARITY and earlier.subject == later.subject)
            if by_meaning or (apart <= at_once and successors.issuperset(ids) and earlier.subject == later.subject):
                days, word = round(apart / timedelta(days=1), 1), next(iter(shared), None)
                yield Resonance(
                    "", *ids, "meaning" if by_meaning else "time", days, similarity, word, tick.messages_of(ids)
                )


def _coincidence_gap(tick: Tick, changes: int) -> timedelta:
    """Return a third of the usual time between two changes: in a busy history, nearness in time means little."""
    starts = [belief.valid_from for belief in tick.beliefs.values()] or [tick.now]
    return min(MAX_COINCIDENCE_GAP, (max(starts) - min(starts)) / (3 * max(changes, 1)))


def _is_distinctive(word: str, similarity: float) -> bool:
    """Return True if a shared word links two beliefs: a name always, a noun if the statements are also similar."""
    classes = word_classes(word)
    if not word.isalpha() or CALENDAR.fullmatch(word) or is_past(word):
        return False
    return not classes or ("NOUN" in classes and similarity >= MIN_SIMILARITY_WITH_NOUN)


def _tables(home: Home, upcoming: Upcoming | None) -> list[PlainTable]:
    links = RESONANCES.read(home)
    if upcoming:
        ids = {belief.belief_id for belief in upcoming[0].beliefs}
        links = [link for link in links if {link.earlier_belief_id, link.later_belief_id} <= ids]
    return [PlainTable("resonances", Resonance, links)]


RESONATOR_TASK = ReflectionTask(tables=_tables, forget=lambda home, _: RESONANCES.clear(home))
