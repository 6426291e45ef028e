"""Select, embed and quote published beliefs, for all of reflection's tasks."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import tzinfo

from lumen_pipeline.claims.neighbours import without_subject
from lumen_pipeline.core.rows.beliefs import Belief
from lumen_pipeline.core.text import one_line
from lumen_pipeline.models.embedder import Vectors
from lumen_pipeline.query.memory import GroundedBelief
from lumen_pipeline.reflection.tick import Tick
from lumen_pipeline.store.keywords import key_words
from lumen_pipeline.synthesis.markup import day

STANDING = ("active", "suspect")
RARE = 6  # a word is rare if at most this many beliefs hold it


def standing_beliefs(tick: Tick) -> list[GroundedBelief]:
    """Return the active and suspect beliefs, the most confident first."""
    return [with_subject(tick, belief) for belief in tick.beliefs.values() if belief.state in STANDING]


def with_subject(tick: Tick, belief: GroundedBelief) -> GroundedBelief:
    """Return the belief with a subject: a declared one that names none is about the user."""
    return belief if belief.subject else replace(belief, subject=tick.settings.user)


def embed_beliefs(tick: Tick, beliefs: Sequence[GroundedBelief]) -> Vectors:
    """Return the beliefs' vectors. The nightly run has cached all but those of declared beliefs."""
    texts = [without_subject(belief) for belief in beliefs]
    return tick.models.embedder.embed(texts, [tick.messages_of([belief.belief_id]) for belief in beliefs])


def belief_words(belief: GroundedBelief) -> dict[str, str]:
    """Return a belief's key words by stem, without its subject's name."""
    name = key_words(belief.subject)
    return {stem: word for stem, word in key_words(belief.statement).items() if stem not in name}


def word_counts(beliefs: Iterable[GroundedBelief]) -> Counter[str]:
    """Count the beliefs that hold each stem."""
    return Counter(stem for belief in beliefs for stem in belief_words(belief))


def oldest_first(beliefs: Iterable[GroundedBelief]) -> list[GroundedBelief]:
    return sorted(beliefs, key=lambda belief: (belief.valid_from, belief.belief_id))


def quoted(words: str) -> str:
    return f"“{one_line(words).removesuffix('.')}”"


def dated(belief: Belief, zone: tzinfo) -> str:
    """Return a belief in quotes with its date. The date is absolute, so that a thought reads the same on any day."""
    return f"{quoted(belief.statement)} ({day(belief.valid_from, zone)})"


def listed(parts: Sequence[str]) -> str:
    """Join the parts as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
