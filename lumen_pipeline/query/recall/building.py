"""Build the search index from monthly shards, and take forgotten text out of it.

A shard is made once and kept. The user's decisions play no part in the index, so they never outdate it.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.language.passages import CODE, PASSAGE_CHARACTERS, passages
from lumen_pipeline.language.words import content_words, stem
from lumen_pipeline.models.embedder import Embedder
from lumen_pipeline.query.recall.index import (
    NO_SPEAKER,
    ROLES,
    TRAITS,
    Floats,
    Index,
    Ints,
    Mask,
    from_npy,
    idf,
    sketch,
    to_npy,
)

FIRST_PERSON = re.compile(r"\b(?:i|me|my|we|our)\b", re.IGNORECASE)
TIME_WORDS = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|since|(?:19|20)\d\d|(?:mon|tues|wednes|thurs|fri|satur|sun)days?"
    r"|(?:last|this|next|in) (?:night|week|weekend|month|year|spring|summer|autumn|fall|winter|january|february|march"
    r"|april|may|june|july|august|september|october|november|december)|for \w+ (?:week|month|year)s?)\b",
    re.IGNORECASE,
)

BM25_K1, BM25_B = 0.5, 0.4  # low, since a chat turn seldom repeats its subject
COMMON_TERMS = 16_000
BLOCK = 8192  # vectors that are at full precision at a time

UNRELATED = (
    ("The kettle is broken.", "Parliament voted on the treaty.", "She plays left wing.", "Sort the list in place."),
    ("kettle", "treaty", "orbit", "violin", "borrow", "purple"),
)


class IndexedMessage(NamedTuple):
    """A message, with the turn that it answers and its claims."""

    message: Message
    answers: Message | None
    claims: Mapping[Claim, str]
    """In order, each with the text whose vector stands for it."""


@dataclass(frozen=True)
class Shard:
    """The part of the index that depends on some messages alone.

    Messages and terms are numbered within the shard. `Index` describes the fields that the two share.
    """

    personal: Floats
    dated: NDArray[np.bool_]

    owner: Ints
    claim_ids: list[str]
    spans: Ints
    vectors: NDArray[np.int8]
    scales: Floats
    vector_sum: NDArray[np.float64]

    terms: list[str]
    term: Ints
    holder: Ints
    times: Ints
    """With `term` and `holder`: how often a message has a term."""
    words: list[str]
    """The first spelling of each term that is a word of prose."""
    word_term: Ints
    word_holder: Ints
    word_spoken: Ints
    """How often people, and not assistants, used it."""

    def to_parts(self) -> dict[str, bytes]:
        return {field.name: _packed(getattr(self, field.name)) for field in fields(self)}

    @classmethod
    def from_parts(cls, parts: Mapping[str, bytes]) -> Self:
        return cls(**{name: _unpacked(data) for name, data in parts.items()})


class _Entry(NamedTuple):
    owner: int
    claim_id: str
    span: tuple[int, int]
    text: str
    origins: tuple[str, ...]


class MappedShard(NamedTuple):
    """A shard, and the numbers of its messages in the whole index."""

    shard: Shard
    numbers: Ints


def make_shards(groups: Sequence[Sequence[IndexedMessage]], embedder: Embedder) -> Iterator[Shard]:
    """Yield a shard for each group; none may be empty. All are embedded together, for batches of similar length."""
    listed = [list(_entries(group)) for group in groups]
    every = [entry for entries in listed for entry in entries]
    embedded = embedder.embed([entry.text for entry in every], [entry.origins for entry in every])
    ends = np.cumsum([len(entries) for entries in listed])
    for group, entries, vectors in zip(groups, listed, np.split(embedded, ends[:-1]), strict=True):
        scales = np.maximum(np.abs(vectors).max(axis=1), 1e-9) / 127
        texts = [each.message.text for each in group]
        yield Shard(
            personal=np.array([min(len(FIRST_PERSON.findall(text)), 2) / 2 for text in texts], np.float32),
            dated=np.array([bool(TIME_WORDS.search(text)) for text in texts]),
            owner=np.array([entry.owner for entry in entries], np.int32),
            claim_ids=[entry.claim_id for entry in entries],
            spans=np.array([entry.span for entry in entries], np.int32),
            vectors=np.rint(vectors / scales[:, None]).astype(np.int8),
            scales=scales,
            vector_sum=vectors.sum(axis=0, dtype=np.float64),
            **_shard_keywords(group),
        )


def build_index(messages: Sequence[Message], shards: Sequence[MappedShard], user: str, embedder: Embedder) -> Index:
    """Join shards into the index. `messages` are sorted by conversation and position, and each is in one shard."""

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
    keywords, rare = _joined_keywords(messages, shards, embedder)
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


def reduced_index(
    index: Index,
    before: Sequence[Message],
    after: Sequence[Message],
    claims_before: Sequence[Claim],
    claims_after: Sequence[Claim],
) -> Index | None:
    """Return the index of the messages and claims that are left, or None if no message is. Loads no model.

    A message whose passages were embedded with text that is gone keeps no vector for them, and is found by its words.
    """
    old, new = ({row.message_key: row for row in rows} for rows in (before, after))
    keys = index.message_keys
    stays = np.array([key in new for key in keys], bool)
    if not stays.any():
        return None
    reworded = np.array([key not in new or new[key].text != old[key].text for key in keys], bool)
    # A message's first vector also holds the end of the turn before.
    blank = reworded | (index.turn(reworded.astype(np.float32), -1) > 0)
    claim_ids = {claim.claim_id for claim in claims_after}
    lost_claims = {claim.message_key for claim in claims_before if claim.claim_id not in claim_ids}
    statements = defaultdict(list)
    for claim in claims_after:
        statements[claim.message_key].append(claim.statement)
    texts = {
        number: " ".join([new[key].text, new[key].title or "", *statements[key]])
        for number, key in enumerate(keys)
        if key in new and (key in lost_claims or new[key] != old[key])
    }

    numbers = (np.cumsum(stays) - 1).astype(np.int32)
    entries = stays[index.owner] & np.array([not each or each in claim_ids for each in index.claim_ids], bool)
    blanked = blank[index.owner] & ~index.is_claim
    spans = index.spans.copy()
    for entry in np.flatnonzero(entries & ~index.is_claim & reworded[index.owner]):
        spans[entry] = 0, min(len(new[keys[index.owner[entry]]].text), PASSAGE_CHARACTERS)
    speaking = np.unique(index.speaker[stays & (index.speaker != NO_SPEAKER)])
    speaker = np.where(index.speaker == NO_SPEAKER, NO_SPEAKER, np.searchsorted(speaking, index.speaker))
    return replace(
        index,
        speakers=[index.speakers[number] for number in speaking],
        message_keys=[key for key in keys if key in new],
        conversation=np.unique(index.conversation[stays], return_inverse=True)[1].astype(np.int32),
        said_at=index.said_at[stays],
        speaker=speaker[stays].astype(np.int32),
        role=index.role[stays],
        traits=index.traits[:, stays],
        owner=numbers[index.owner[entries]],
        claim_ids=[index.claim_ids[entry] for entry in np.flatnonzero(entries)],
        spans=spans[entries],
        vectors=(index.vectors * ~blanked[:, None])[entries],
        scales=index.scales[entries],
        sketches=np.ascontiguousarray((index.sketches * ~blanked)[:, entries]),
        **_reduced_keywords(index, stays, numbers, texts),
    )


def _entries(group: Sequence[IndexedMessage]) -> Iterator[_Entry]:
    for number, (message, before, claims) in enumerate(group):
        for passage in passages(message, before):
            yield _Entry(number, "", *passage)
        for claim, text in claims.items():
            yield _Entry(number, claim.claim_id, (claim.quote_start, claim.quote_end), text, (message.message_key,))


def _shard_keywords(group: Sequence[IndexedMessage]) -> dict[str, Any]:
    numbers: dict[str, int] = {}
    term: list[int] = []
    times: list[int] = []
    sizes = []
    spelled: dict[str, tuple[str, int]] = {}
    spoken: Counter[str] = Counter()
    for number, (message, _, claims) in enumerate(group):
        counts: dict[str, int] = {}
        for word, count in Counter(content_words(CODE.sub(" ", message.text))).items():
            stemmed = stem(word)
            counts[stemmed] = counts.get(stemmed, 0) + count
            if len(word) > 2 and word.isalpha():
                spelled.setdefault(stemmed, (word, number))
                if message.role != "assistant":
                    spoken[stemmed] += count
        # Code is found by its words too, but they get no vectors.
        for word, count in Counter(content_words(" ".join(code[0] for code in CODE.finditer(message.text)))).items():
            stemmed = stem(word)
            counts[stemmed] = counts.get(stemmed, 0) + count
        # A claim spells out the pronouns and dates of its message, and a title names its conversation.
        extra = [*(claim.statement for claim in claims), message.title or "" if message.position == 0 else ""]
        for word in content_words(" ".join(extra)):
            counts.setdefault(stem(word), 1)
        term += [numbers.setdefault(each, len(numbers)) for each in counts]
        times += counts.values()
        sizes.append(len(counts))
    return {
        "terms": list(numbers),
        "term": np.array(term, np.int32),
        "holder": np.repeat(np.arange(len(group), dtype=np.int32), sizes),
        "times": np.array(times, np.int32),
        "words": [word for word, _ in spelled.values()],
        "word_term": np.array([numbers[each] for each in spelled], np.int32),
        "word_holder": np.array([number for _, number in spelled.values()], np.int32),
        "word_spoken": np.array([spoken[each] for each in spelled], np.int32),
    }


def _packed(value: list[str] | NDArray[Any]) -> bytes:
    return json.dumps(value).encode() if isinstance(value, list) else to_npy(value)


def _unpacked(data: bytes) -> Any:
    return json.loads(data) if data.startswith(b"[") else from_npy(data)


def _joined_keywords(
    messages: Sequence[Message], shards: Sequence[MappedShard], embedder: Embedder
) -> tuple[dict[str, Any], Floats]:
    """Return the index's keyword fields, and how rare each message's terms are, from 0 to 1."""
    from scipy.sparse import csr_matrix

    terms = sorted({term for shard, _ in shards for term in shard.terms})
    number_of = {term: number for number, term in enumerate(terms)}
    term_numbers = [np.array([number_of[term] for term in shard.terms], np.int32) for shard, _ in shards]
    counts = csr_matrix(
        (
            np.concatenate([shard.times for shard, _ in shards], dtype=np.float32),
            (
                np.concatenate([at[shard.term] for at, (shard, _) in zip(term_numbers, shards, strict=True)]),
                np.concatenate([numbers[shard.holder] for shard, numbers in shards]),
            ),
        ),
        (len(terms), len(messages)),
    )
    lengths = np.asarray(counts.sum(axis=0), np.float64).ravel()
    damping = (BM25_K1 * (1 - BM25_B + BM25_B * lengths / max(lengths.mean(), 1))).astype(np.float32)
    keywords = {
        "terms": terms,
        "offsets": counts.indptr.astype(np.int32, copy=False),
        "postings": counts.indices.astype(np.int32, copy=False),
        "strengths": counts.data * np.float32(BM25_K1 + 1) / (counts.data + damping[counts.indices]),
        **_common_words(messages, shards, term_numbers, embedder),
    }
    counts.data[:] = 1
    total = counts.T @ (idf(np.diff(counts.indptr), len(messages)) / idf(1, len(messages))).astype(np.float32)
    return keywords, total / np.maximum(counts.getnnz(axis=0), 1)


def _common_words(
    messages: Sequence[Message], shards: Sequence[MappedShard], term_numbers: Sequence[Ints], embedder: Embedder
) -> dict[str, Any]:
    """Embed the terms that people use most, each in the spelling that comes first."""
    words = [word for shard, _ in shards for word in shard.words]
    term = np.concatenate([at[shard.word_term] for at, (shard, _) in zip(term_numbers, shards, strict=True)])
    holder = np.concatenate([numbers[shard.word_holder] for shard, numbers in shards])
    spoken = np.bincount(term, np.concatenate([shard.word_spoken for shard, _ in shards]))
    in_order = np.argsort(holder, kind="stable")
    distinct, firsts = np.unique(term[in_order], return_index=True)
    common = in_order[firsts[np.argsort(-spoken[distinct], kind="stable")[:COMMON_TERMS]]]
    # A word needs only one origin: forgetting that message drops the vector, and any other restores it.
    origins = [(messages[number].message_key,) for number in holder[common].tolist()]
    vectors = embedder.embed([words[row] for row in common.tolist()], origins)
    return {"common_terms": term[common], "term_vectors": vectors.astype(np.float16)}


def _mean_cosine(vectors: Floats) -> float:
    return float((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean())


def _reduced_keywords(index: Index, stays: Mask, numbers: Ints, texts: dict[int, str]) -> dict[str, Any]:
    """Return the keyword fields. A message in `texts` keeps only the terms of that text; unused terms are dropped."""
    term = np.repeat(np.arange(len(index.terms)), np.diff(index.offsets))
    kept = stays[index.postings]
    allowed = {number: set(map(stem, content_words(text))) for number, text in texts.items()}
    for at in np.flatnonzero(np.isin(index.postings, list(allowed))):
        kept[at] = index.terms[term[at]] in allowed[int(index.postings[at])]
    holders = np.bincount(term[kept], minlength=len(index.terms))
    used = holders > 0
    common = used[index.common_terms]
    return {
        "terms": [index.terms[number] for number in np.flatnonzero(used)],
        "offsets": np.concatenate([[0], np.cumsum(holders[used])]).astype(np.int32),
        "postings": numbers[index.postings[kept]],
        "strengths": index.strengths[kept],
        "common_terms": (np.cumsum(used) - 1).astype(np.int32)[index.common_terms[common]],
        "term_vectors": index.term_vectors[common],
    }
