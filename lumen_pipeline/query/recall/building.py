"""Join shards into the index. The user's decisions play no part, so they never outdate it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.models.embedder import Embedder
from lumen_pipeline.query.recall.index import NO_SPEAKER, ROLES, TRAITS, Floats, Index, Ints, rarity, sketch
from lumen_pipeline.query.recall.shards import Shard

SATURATION, LENGTH_PENALTY = 0.5, 0.4  # BM25's k1 and b: a chat turn seldom repeats its subject
COMMON_TERMS = 16_000
BLOCK = 8192  # vectors that are at full precision at a time

UNRELATED = (
    ("The kettle is broken.", "Parliament voted on the treaty.", "She plays left wing.", "Sort the list in place."),
    ("kettle", "treaty", "orbit", "violin", "borrow", "purple"),
)


class Placed(NamedTuple):
    shard: Shard
    numbers: Ints
    """Where its messages lie among all."""


def build_index(messages: Sequence[Message], shards: Sequence[Placed], user: str, embedder: Embedder) -> Index:
    """There must be a message. They lie by conversation and position, and each is in one shard."""

    def joined(name: str) -> Any:
        return np.concatenate([getattr(shard, name) for shard, _ in shards])

    by_message = np.argsort(np.concatenate([numbers for _, numbers in shards]))
    owner = np.concatenate([numbers[shard.owner] for shard, numbers in shards])
    by_owner = np.argsort(owner, kind="stable")
    claim_ids = [claim_id for shard, _ in shards for claim_id in shard.claim_ids]
    vectors, scales = joined("vectors")[by_owner], joined("scales")[by_owner]
    centre = (np.sum([shard.vector_sum for shard, _ in shards], axis=0) / len(owner)).astype(np.float32)
    blocks = (slice(start, start + BLOCK) for start in range(0, len(owner), BLOCK))
    voices = [message.voice(user) if message.role == "user" else "" for message in messages]
    speakers = {name: number for number, name in enumerate(sorted({*voices} - {""}))}
    keywords, rare = _keywords(messages, shards, embedder)
    traits = {
        "personal": joined("personal")[by_message],
        "asks": ["?" in message.text for message in messages],
        "opens": [message.position < 2 for message in messages],
        "rare": rare,
        "dated": joined("dated")[by_message],
        "believed": np.bincount(owner, list(map(bool, claim_ids)), len(messages)) > 0,
    }
    return Index(
        model=embedder.name,
        chance=[_mean_cosine(embedder.embed(texts, [()] * len(texts))) for texts in UNRELATED],
        user=user,
        speakers=list(speakers),
        message_keys=[message.message_key for message in messages],
        conversation=np.unique([m.conversation_key for m in messages], return_inverse=True)[1].astype(np.int32),
        said_at=np.array([message.said_at for message in messages], "datetime64[us]"),
        speaker=np.array([speakers.get(voice, NO_SPEAKER) for voice in voices], np.int32),
        role=np.array([ROLES.index(message.role) for message in messages], np.int32),
        traits=np.array([traits[name] for name in TRAITS], np.float32),
        owner=owner[by_owner],
        claim_ids=[claim_ids[entry] for entry in by_owner.tolist()],
        spans=joined("spans")[by_owner],
        vectors=vectors,
        scales=scales,
        centre=centre,
        sketches=np.hstack([sketch(vectors[block] * scales[block, None], centre) for block in blocks]),
        **keywords,
    )


def _keywords(
    messages: Sequence[Message], shards: Sequence[Placed], embedder: Embedder
) -> tuple[dict[str, Any], Floats]:
    """The index's keyword fields, and how rare each message's terms are, from 0 to 1."""
    from scipy.sparse import csr_matrix

    terms = sorted({term for shard, _ in shards for term in shard.terms})
    number_of = {term: number for number, term in enumerate(terms)}
    places = [np.array([number_of[term] for term in shard.terms], np.int32) for shard, _ in shards]
    counts = csr_matrix(
        (
            np.concatenate([shard.times for shard, _ in shards], dtype=np.float32),
            (
                np.concatenate([place[shard.term] for place, (shard, _) in zip(places, shards, strict=True)]),
                np.concatenate([numbers[shard.holder] for shard, numbers in shards]),
            ),
        ),
        (len(terms), len(messages)),
    )
    lengths = np.asarray(counts.sum(axis=0), np.float64).ravel()
    damping = (SATURATION * (1 - LENGTH_PENALTY + LENGTH_PENALTY * lengths / max(lengths.mean(), 1))).astype(np.float32)
    keywords = {
        "terms": terms,
        "offsets": counts.indptr.astype(np.int32, copy=False),
        "postings": counts.indices.astype(np.int32, copy=False),
        "strengths": counts.data * np.float32(SATURATION + 1) / (counts.data + damping[counts.indices]),
        **_common_words(messages, shards, places, embedder),
    }
    counts.data[:] = 1
    total = counts.T @ (rarity(np.diff(counts.indptr), len(messages)) / rarity(1, len(messages))).astype(np.float32)
    return keywords, total / np.maximum(counts.getnnz(axis=0), 1)


def _common_words(
    messages: Sequence[Message], shards: Sequence[Placed], places: Sequence[Ints], embedder: Embedder
) -> dict[str, Any]:
    """Vectors for the terms that people use most, each in the spelling that comes first."""
    words = [word for shard, _ in shards for word in shard.words]
    term = np.concatenate([place[shard.word_term] for place, (shard, _) in zip(places, shards, strict=True)])
    holder = np.concatenate([numbers[shard.word_holder] for shard, numbers in shards])
    spoken = np.bincount(term, np.concatenate([shard.word_spoken for shard, _ in shards]))
    in_order = np.argsort(holder, kind="stable")
    distinct, firsts = np.unique(term[in_order], return_index=True)
    common = in_order[firsts[np.argsort(-spoken[distinct], kind="stable")[:COMMON_TERMS]]]
    # One message is origin enough for a word: forgetting it drops the vector, which any other brings back.
    origins = [(messages[number].message_key,) for number in holder[common].tolist()]
    vectors = embedder.embed([words[row] for row in common.tolist()], origins)
    return {"common_terms": term[common], "term_vectors": vectors.astype(np.float16)}


def _mean_cosine(vectors: Floats) -> float:
    return float((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean())
