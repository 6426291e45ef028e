"""Recognise a secret that was removed before, wherever it turns up again, without keeping it."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from lumen_pipeline.sources.secrets.removal import replace_spans
from lumen_pipeline.sources.secrets.values import COMPOUND, Span

# Letters and digits mixed, or a long number. Anything plainer may mean something else in another conversation.
FOLLOWED = re.compile(r"(?=.*\d)(?=.*[^\W\d_])[^\s<>]{8,128}|(?!0?12345|(\d)\1{4})\d{9,30}")
CORE = re.compile(r"[^\W_](?:.*[^\W_])?")
WITH_DIGIT = re.compile(r"(?<!\S)(?=\S{8})[^\s\d]*\d\S*")
RUN = re.compile(r"[^\W_]+")
# Short, so that many wrong guesses fit as well, and yet no word of a large history does by chance.
HASH_BYTES = 5


@dataclass
class Fingerprints:
    salt: str
    hashes: set[str] = field(default_factory=set)
    lengths: set[int] = field(default_factory=set)

    def learn(self, secrets: Iterable[str]) -> set[str]:
        """Add those that are worth following, and return the new ones, without the punctuation at their ends."""
        cores = {core[0] for secret in secrets if FOLLOWED.fullmatch(secret) and (core := CORE.search(secret))}
        new = {core for core in cores if _is_followed(core) and self._hash(core) not in self.hashes}
        self.hashes.update(map(self._hash, new))
        self.lengths.update(map(len, new))
        return new

    def remove(self, text: str) -> str:
        return replace_spans(text, self._find(text)) if self.hashes else text

    def _find(self, text: str) -> Iterator[Span]:
        for word in WITH_DIGIT.finditer(text):
            runs = [run.span() for run in RUN.finditer(text, *word.span())]
            ends = {end for _, end in runs}
            for start, _ in runs:
                for end in ends.intersection(start + length for length in self.lengths):
                    if self._hash(text[start:end]) in self.hashes:
                        yield start, end

    def _hash(self, secret: str) -> str:
        return hashlib.blake2s(f"{self.salt} {secret}".encode(errors="replace"), digest_size=HASH_BYTES).hexdigest()


def _is_followed(core: str) -> bool:
    """A stand-in such as "postgres16" or "test-db-2" is also the name of something."""
    return bool(FOLLOWED.fullmatch(core)) and not (COMPOUND.fullmatch(core) or re.fullmatch(r"[a-z]+\d\d?", core))
