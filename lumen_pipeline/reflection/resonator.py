"""Find the beliefs that changed together, across topics."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.reflection import Resonance
from lumen_pipeline.language.dates import MONTHS
from lumen_pipeline.language.words import word_classes
from lumen_pipeline.query.memory import GroundedBelief
from lumen_pipeline.reflection.grammar import is_past
from lumen_pipeline.reflection.meaning import RARE, holders_of, oldest_first, standing, vectors_of, words_of
from lumen_pipeline.reflection.tick import Tick
from lumen_pipeline.reflection.wording import dated, listed, quoted
from lumen_pipeline.store.keywords import key_words

TOGETHER, AT_ONCE = timedelta(days=30), timedelta(days=10)
LATEST, NEXT = 2000, 200
ALIKE, SOMEWHAT_ALIKE = 0.55, 0.3
MOST_NAMED = 5
CALENDAR = re.compile(rf"\w*days?|week|month|year|{'|'.join(MONTHS).lower()}")


def find_resonances(tick: Tick) -> list[Resonance]:
    held = oldest_first(belief for belief in standing(tick) if belief.topic_id)
    links = list(_links(tick, held[-LATEST:], holders_of(held)))
    group = {key: {key} for link in links for key in (link.earlier_belief_id, link.later_belief_id)}
    for link in links:
        joined = group[link.earlier_belief_id] | group[link.later_belief_id]
        group |= dict.fromkeys(joined, joined)
    return [replace(link, resonance_id=content_hash(sorted(group[link.earlier_belief_id]))) for link in links]


def announce(tick: Tick, links: Sequence[Resonance]) -> None:
    """One thought for the links of one group."""
    ids = {key for link in links for key in (link.earlier_belief_id, link.later_belief_id)}
    beliefs = oldest_first(tick.beliefs[key] for key in ids)[:MOST_NAMED]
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


def _links(tick: Tick, beliefs: Sequence[GroundedBelief], holders: Counter[str]) -> Iterator[Resonance]:
    successors = {belief.superseded_by for belief in tick.beliefs.values() if belief.superseded_by}
    at_once, user = _unusually_soon(tick, len(successors)), key_words(tick.settings.user)
    changed = successors | {
        row["belief_id"] for row in tick.memory.sql("SELECT belief_id FROM claims WHERE marks_change")
    }
    rivals = {frozenset((each.earlier_belief_id, each.later_belief_id)) for each in tick.contradictions}
    vectors = vectors_of(tick, beliefs)
    rare = [
        {stem: word for stem, word in words_of(belief).items() if holders[stem] <= RARE and stem not in user}
        for belief in beliefs
    ]
    for first, earlier in enumerate(beliefs):
        for second, later in enumerate(beliefs[first + 1 : first + 1 + NEXT], first + 1):
            if (apart := later.valid_from - earlier.valid_from) > TOGETHER:
                break
            ids = earlier.belief_id, later.belief_id
            if earlier.topic_id == later.topic_id or changed.isdisjoint(ids) or frozenset(ids) in rivals:
                continue
            alike = round(float(vectors[first] @ vectors[second]), 3)
            shared = sorted(word for stem, word in rare[first].items() if stem in rare[second] and _tells(word, alike))
            by_meaning = bool(shared) or (alike >= ALIKE and earlier.subject == later.subject)
            if by_meaning or (apart <= at_once and successors.issuperset(ids) and earlier.subject == later.subject):
                days, word = round(apart / timedelta(days=1), 1), next(iter(shared), None)
                yield Resonance("", *ids, "meaning" if by_meaning else "time", days, alike, word, tick.messages_of(ids))


def _unusually_soon(tick: Tick, changes: int) -> timedelta:
    """A third of the usual time between two changes: in a busy history, nearness in time says nothing."""
    starts = [belief.valid_from for belief in tick.beliefs.values()] or [tick.now]
    return min(AT_ONCE, (max(starts) - min(starts)) / (3 * max(changes, 1)))


def _tells(word: str, similarity: float) -> bool:
    """A name, which the lexicon lacks, tells by itself. A noun does if the statements are not far apart."""
    classes = word_classes(word)
    if not word.isalpha() or CALENDAR.fullmatch(word) or is_past(word):
        return False
    return not classes or ("NOUN" in classes and similarity >= SOMEWHAT_ALIKE)
