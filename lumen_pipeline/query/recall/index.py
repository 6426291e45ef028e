"""The search index: plain arrays, published inside the store so that the two are always swapped together."""

import io
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.int32]
Mask = NDArray[np.bool_]

# Raise this when the arrays or the terms change their meaning.
LAYOUT = 1
ROLES = ("user", "assistant", "summary")
TRAITS = ("personal", "asks", "opens", "rare", "dated", "believed")
NO_SPEAKER = -1


@dataclass(frozen=True)
class Index:
    """The arrays of the index.

    Messages are sorted by conversation and position. An entry is a passage or a claim; entries are sorted by message.
    """

    model: str
    chance: list[float]
    """The model's cosine between unrelated sentences, and between unrelated words."""
    user: str
    speakers: list[str]

    message_keys: list[str]
    conversation: Ints
    said_at: NDArray[np.datetime64]
    speaker: Ints
    role: Ints
    traits: Floats
    """A row for each of TRAITS, a column for each message."""

    owner: Ints
    """The message of each entry."""
    claim_ids: list[str]
    """Empty for a passage."""
    spans: Ints
    vectors: NDArray[np.int8]
    scales: Floats
    centre: Floats
    sketches: NDArray[np.uint64]
    """The signs of the centred vectors: a row for each 64 dimensions, a column for each entry."""

    terms: list[str]
    """Sorted. The postings of a term start at its offset."""
    offsets: Ints
    postings: Ints
    strengths: Floats
    common_terms: Ints
    term_vectors: NDArray[np.float16]
    """One for each of `common_terms`."""

    def to_parts(self) -> dict[str, bytes]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays = {name: to_npy(value) for name, value in values.items() if isinstance(value, np.ndarray)}
        rest = {name: value for name, value in values.items() if name not in arrays}
        return {**arrays, f"layout {LAYOUT}": json.dumps(rest).encode()}

    @classmethod
    def from_parts(cls, parts: Mapping[str, bytes]) -> Self | None:
        """Read an index from its parts. Returns None if there are none, or they have another layout."""
        if (rest := f"layout {LAYOUT}") not in parts:
            return None
        arrays = {name: from_npy(data) for name, data in parts.items() if name != rest}
        return cls(**arrays, **json.loads(parts[rest]))

    @cached_property
    def first_entries(self) -> NDArray[np.intp]:
        """Where each message's entries start, and where the last one's end."""
        return np.searchsorted(self.owner, np.arange(len(self.message_keys) + 1))

    @cached_property
    def first_messages(self) -> NDArray[np.intp]:
        return np.flatnonzero(np.diff(self.conversation, prepend=-1))

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {key: number for number, key in enumerate(self.message_keys)}

    def mask(self, keys: Iterable[str]) -> Mask:
        """Return, for each message, whether its key is among these."""
        found = np.zeros(len(self.message_keys), bool)
        found[[self.numbers[key] for key in keys if key in self.numbers]] = True
        return found

    @cached_property
    def is_claim(self) -> Mask:
        return np.array([bool(claim_id) for claim_id in self.claim_ids], bool)

    def days(self, utc_offset: int) -> Ints:
        """Return the messages' days on a clock so many minutes ahead of UTC, as `date.toordinal` counts them."""
        utc = self.said_at.astype("datetime64[D]")
        local = (self.said_at + np.timedelta64(utc_offset, "m")).astype("datetime64[D]")
        # Midnight stands for a bare date.
        return np.asarray(np.where(self.said_at == utc, utc, local) - np.datetime64("0000-12-31"), np.int32)

    @cached_property
    def years(self) -> list[int]:
        return [int(year) + 1970 for year in np.unique(self.said_at.astype("datetime64[Y]").astype(int))]

    @cached_property
    def word_vectors(self) -> Floats:
        return self.term_vectors.astype(np.float32)

    def turn(self, values: Floats, step: int) -> Floats:
        """Return, for each message, the value of the one so many turns later in its conversation, or 0."""
        near, far = (slice(-step), slice(step, None)) if step > 0 else (slice(-step, None), slice(step))
        moved = np.zeros_like(values)
        moved[near] = values[far] * (self.conversation[near] == self.conversation[far])
        return moved

    def best_in_conversation(self, values: Floats) -> Floats:
        """Return, for each message, the highest value in its conversation."""
        return np.maximum.reduceat(values, self.first_messages)[self.conversation]


def sketch(vectors: Floats, centre: Floats) -> NDArray[np.uint64]:
    """Return the signs of the centred vectors as bits. Their Hamming distance approximates the angle."""
    signs = np.pad(vectors > centre, ((0, 0), (0, -vectors.shape[1] % 64)))
    return np.ascontiguousarray(np.packbits(signs, axis=1).view("<u8").T)


def idf(holders: Any, messages: int) -> Any:
    """Return BM25's inverse document frequency."""
    return np.log1p((messages - holders + 0.5) / (holders + 0.5))


def to_npy(array: NDArray[Any]) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def from_npy(data: bytes) -> Any:
    return np.load(io.BytesIO(data), allow_pickle=False)
