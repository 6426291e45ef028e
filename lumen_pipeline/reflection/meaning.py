"""Beliefs as the small models read them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from lumen_pipeline.claims.neighbours import without_subject
from lumen_pipeline.models.embedder import Vectors
from lumen_pipeline.query.memory import GroundedBelief
from lumen_pipeline.reflection.tick import Tick
from lumen_pipeline.store.keywords import key_words

STANDING = ("active", "suspect")
RARE = 6  # a word that no more beliefs hold


def standing(tick: Tick) -> list[GroundedBelief]:
    """Surest first."""
    return [named(tick, belief) for belief in tick.beliefs.values() if belief.state in STANDING]


def named(tick: Tick, belief: GroundedBelief) -> GroundedBelief:
    """A declared belief that names no subject is about the user."""
    return belief if belief.subject else replace(belief, subject=tick.settings.user)


def vectors_of(tick: Tick, beliefs: Sequence[GroundedBelief]) -> Vectors:
    """The nightly pass embedded the same words, so no model is loaded but for a declared belief."""
    texts = [without_subject(belief) for belief in beliefs]
    return tick.models.embedder.embed(texts, [tick.messages_of([belief.belief_id]) for belief in beliefs])


def words_of(belief: GroundedBelief) -> dict[str, str]:
    """Its key words by stem, without its subject's name."""
    name = key_words(belief.subject)
    return {stem: word for stem, word in key_words(belief.statement).items() if stem not in name}


def holders_of(beliefs: Iterable[GroundedBelief]) -> Counter[str]:
    return Counter(stem for belief in beliefs for stem in words_of(belief))


def oldest_first(beliefs: Iterable[GroundedBelief]) -> list[GroundedBelief]:
    return sorted(beliefs, key=lambda belief: (belief.valid_from, belief.belief_id))
