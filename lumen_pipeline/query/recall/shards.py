"""The part of the search index that some messages decide alone. A month's is made once, and kept."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.models.embedder import Embedder
from lumen_pipeline.query.recall.index import Floats, Ints, from_npy, to_npy
from lumen_pipeline.query.recall.passages import CODE, lead_in, passage_spans
from lumen_pipeline.query.recall.terms import stem, words_of

FIRST_PERSON = re.compile(r"\b(?:i|me|my|we|our)\b", re.IGNORECASE)
TIME_WORDS = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|since|(?:19|20)\d\d|(?:mon|tues|wednes|thurs|fri|satur|sun)days?"
    r"|(?:last|this|next|in) (?:night|week|weekend|month|year|spring|summer|autumn|fall|winter|january|february|march"
    r"|april|may|june|july|august|september|october|november|december)|for \w+ (?:week|month|year)s?)\b",
    re.IGNORECASE,
)


class Indexed(NamedTuple):
    """A message, with all else that decides how it is found."""

    message: Message
    answers: Message | None
    claims: Mapping[Claim, str]
    """In order, each with the text whose vector stands for it."""


@dataclass(frozen=True)
class Shard:
    """Messages and terms are numbered within the shard. `Index` describes the fields that it shares."""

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


def make_shards(groups: Sequence[Sequence[Indexed]], embedder: Embedder) -> Iterator[Shard]:
    """One for each group, none of which is empty. They are embedded together, so that batches are of like length."""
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
            **_keywords(group),
        )


def _entries(group: Sequence[Indexed]) -> Iterator[_Entry]:
    for number, (message, before, claims) in enumerate(group):
        own = (message.message_key,)
        for place, (start, end) in enumerate(passage_spans(message)):
            lead = lead_in(before.text) if before and not place else ""
            text = f"{lead} {message.text[start:end].strip()}".strip()
            yield _Entry(number, "", (start, end), text, (*own, before.message_key) if before and lead else own)
        for claim, text in claims.items():
            yield _Entry(number, claim.claim_id, (claim.quote_start, claim.quote_end), text, own)


def _keywords(group: Sequence[Indexed]) -> dict[str, Any]:
    numbers: dict[str, int] = {}
    term: list[int] = []
    times: list[int] = []
    sizes = []
    spelled: dict[str, tuple[str, int]] = {}
    spoken: Counter[str] = Counter()
    for number, (message, _, claims) in enumerate(group):
        counts: dict[str, int] = {}
        for word, count in Counter(words_of(CODE.sub(" ", message.text))).items():
            stemmed = stem(word)
            counts[stemmed] = counts.get(stemmed, 0) + count
            if len(word) > 2 and word.isalpha():
                spelled.setdefault(stemmed, (word, number))
                if message.role != "assistant":
                    spoken[stemmed] += count
        # Code is found by its words too, but they get no vectors.
        for word, count in Counter(words_of(" ".join(code[0] for code in CODE.finditer(message.text)))).items():
            stemmed = stem(word)
            counts[stemmed] = counts.get(stemmed, 0) + count
        # A claim spells out the pronouns and dates of its message, and a title names its conversation.
        extra = [*(claim.statement for claim in claims), message.title or "" if message.position == 0 else ""]
        for word in words_of(" ".join(extra)):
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
