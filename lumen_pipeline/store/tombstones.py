"""Tombstones record what has been forgotten as keys, times and hashes, and hold no text.

Each is a JSON file in `journal/forgotten/`, which undo does not touch. The names of the fields are its format.
"""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Any

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.atomic import write_text
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.keywords import Mark, hash_word, jargon, key_words, plain_text, search_words

FINISHED, PENDING = ".json", ".pending"
LOCK = "forget"
READERS_WAIT_SECONDS = 120


@dataclass(frozen=True, slots=True)
class Fingerprint:
    """The hash of a forgotten message or sentence, which identifies a copy of it under any key."""

    hash: str
    said_at: datetime | None
    in_note: bool
    telling: bool
    """It is distinctive enough to identify a copy: it has a key word, and is long or a whole message."""
    unique: bool
    """No remaining message had the same words."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Tombstone:
    """The record of one `lumen forget`."""

    tombstone_id: str
    """Random, and the salt of its hashes."""
    at: datetime
    messages: frozenset[str] = frozenset()
    conversations: frozenset[str] = frozenset()
    """The conversations that are forgotten whole, including whatever is added to them later."""
    thinned: frozenset[str] = frozenset()
    """The conversations that lost messages."""
    untitled: frozenset[str] = frozenset()
    """The conversations that lost their titles."""
    topics: frozenset[str] = frozenset()
    hashes: frozenset[str] = frozenset()
    """Hashes of the identifiers that could reveal text: a message's exact words, or an id that someone chose."""
    fingerprints: tuple[Fingerprint, ...] = ()
    marks: tuple[Mark, ...] = ()
    names: frozenset[str] = frozenset()
    nouns: frozenset[str] = frozenset()
    """One of these or of the `names` is enough to cut a sentence that is already stored, which the preview shows."""
    phrases: tuple[tuple[str, ...], ...] = ()
    """The hashed words of each `--matching`."""
    cuts: frozenset[str] = frozenset()
    """Hashes of the sentences that the preview showed as cut. They are cut again whenever their source is read."""
    file_words: frozenset[str] = frozenset()
    """The hashed key words that occurred only in the ids and titles of what was forgotten."""
    first_format: bool = False
    """It has no fingerprints or cuts, so its marks and names replace them for all text that is dated before it."""
    checked: bool = True
    """False until the evidence has been searched for copies that the first format failed to keep out."""

    def hash(self, *parts: object) -> str:
        return content_hash(self.tombstone_id, *parts)

    def hash_of_text(self, text: str) -> str:
        """Return a salted hash that ignores case, accents, punctuation, bullets and line breaks."""
        return hashlib.blake2s(self.tombstone_id.encode() + plain_text(text), digest_size=8).hexdigest()

    def has_phrase_in(self, text: str) -> bool:
        """Return True if the text has all the words of one `--matching`."""
        if not self.phrases:
            return False
        words = {hash_word(self.tombstone_id, word) for word in search_words(text, plurals=True)}
        return any(words.issuperset(phrase) for phrase in self.phrases)

    def is_revealed_by(self, name: str) -> bool:
        """Return True if a file's name or an id reveals something of what was forgotten."""
        words = {hash_word(self.tombstone_id, stem) for stem in key_words(name).keys() - jargon()}
        return (
            not (words.isdisjoint(self.file_words) and words.isdisjoint(self.names))
            or self.has_phrase_in(name)
            or any(
                self.hash("asked", kind, each) in self.hashes
                for kind in ("messages", "conversations")
                for each in (name, PurePosixPath(name).stem)
                if any(map(str.isalpha, each))
            )
        )


class Tombstones:
    """A home's tombstone files. One is pending from when it is added until its text is gone from every file."""

    def __init__(self, home: Home) -> None:
        self._folder = home.root / "journal" / "forgotten"

    def all(self) -> list[Tombstone]:
        files = (path for path in self._folder.glob("*") if path.suffix in (FINISHED, PENDING))
        return sorted(map(_read, files), key=lambda each: (each.at, each.tombstone_id))

    def pending(self) -> list[Tombstone]:
        """Return the tombstones whose text may still be in some file."""
        return [_read(path) for path in sorted(self._folder.glob(f"*{PENDING}"))]

    def any_pending(self) -> bool:
        """Return True if one is pending. It opens no file, so it is safe while a forget finishes."""
        return any(self._folder.glob(f"*{PENDING}"))

    def add(self, tombstone: Tombstone, state: str = PENDING) -> None:
        fields = {
            name: sorted(value) if isinstance(value, frozenset) else value for name, value in asdict(tombstone).items()
        }
        write_text(self._file(tombstone, state), json.dumps(fields, default=datetime.isoformat))

    def finish(self, tombstone: Tombstone) -> None:
        self._file(tombstone, PENDING).replace(self._file(tombstone, FINISHED))

    def _file(self, tombstone: Tombstone, suffix: str) -> Path:
        return self._folder / f"{content_hash(tombstone.tombstone_id)}{suffix}"


def refuse_while_forgetting(home: Home) -> None:
    """Wait for a forget in progress, and raise if one was interrupted. The forget itself may read."""
    if Tombstones(home).any_pending():
        lock = home.lock(LOCK)
        if lock.is_locked:
            return
        with suppress(OSError), lock.acquire(timeout=READERS_WAIT_SECONDS):
            if not Tombstones(home).any_pending():
                return
        raise LumenError(f"{home.root} is in the middle of forgetting something; `lumen run` finishes that")


def _read(path: Path) -> Tombstone:
    try:
        fields = json.loads(path.read_bytes())
        fields = fields if "fingerprints" in fields else _from_first_format(fields)
        converted: dict[str, Any] = {
            "at": datetime.fromisoformat(fields.pop("at")),
            "marks": tuple(Mark(tuple(mark["words"]), mark["needed"]) for mark in fields.pop("marks")),
            "phrases": tuple(map(tuple, fields.pop("phrases"))),
            "fingerprints": tuple(
                Fingerprint(**each | {"said_at": each["said_at"] and datetime.fromisoformat(each["said_at"])})
                for each in fields.pop("fingerprints")
            ),
        }
        rest: dict[str, Any] = {
            name: frozenset(value) if isinstance(value, list) else value for name, value in fields.items()
        }
        return Tombstone(**rest | converted)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise LumenError(f"{path} is damaged: restore it, or else what was forgotten may be read again") from None


def _from_first_format(fields: dict[str, Any]) -> dict[str, Any]:
    """Convert the fields of the first format.

    There, a name or a noun is a mark of one word, and a sentence too short for a mark left only its names.
    """
    single = [mark for mark in fields["marks"] if mark["needed"] == 1]
    marks = [mark for mark in fields["marks"] if mark["needed"] > 1]
    names = [mark["words"][0] for mark in single if mark["lasting"]]
    marked = {word for mark in marks for word in mark["words"]}
    return fields | {
        "marks": marks + [{"words": [name], "needed": 2} for name in names if name not in marked],
        "names": names,
        "nouns": [mark["words"][0] for mark in single if not mark["lasting"]],
        "phrases": [],
        "fingerprints": [],
        "first_format": True,
        "checked": False,
    }
