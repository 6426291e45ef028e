"""Pay once: every model result, kept per item with the messages that it came from."""

import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.progress import counting
from lumen_pipeline.models.cache_file import CacheFile

Item = TypeVar("Item")
Origins = Sequence[Sequence[str]]
Link = tuple[str, str]

CHUNK = 512  # results are saved this often, so an interrupted run loses little
KEYS_PER_QUERY = 500


class ResultCache:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "results.sqlite"
        self.file = CacheFile(self.path)
        self.computed = 0
        """How many items a model has been called for, through this object."""

    def fetch(
        self,
        model: str,
        items: Sequence[Item],
        origins: Origins,
        compute: Callable[[list[Item]], Sequence[bytes]],
        label: str,
        chunk: int = CHUNK,
    ) -> list[bytes]:
        """Return each item's result, computing only those never seen.

        `model` names everything but the item that decides the result. `origins` lists, for each item, the keys
        of the messages whose text is in it.
        """
        if not items:
            return []
        keys = [content_hash(model, item, length=32) for item in items]
        found = self.lookup(keys)
        links = _links(zip(keys, origins, strict=True))
        wanted = {key: item for key, item in zip(keys, items, strict=True) if key not in found}
        if not wanted:
            self._save({}, links)
            return [found[key] for key in keys]
        # Items of like length share a batch, which keeps padding small.
        missing = sorted(wanted, key=lambda key: (len(str(wanted[key])), key))
        with counting(label, len(missing)) as advance:
            for batch in _batches(missing, chunk):
                results = dict(zip(batch, compute([wanted[key] for key in batch]), strict=True))
                # All the origins go with the first chunk: a small fetch is one commit, and no result is without them.
                self._save(results, links)
                links = []
                found |= results
                self.computed += len(batch)
                advance(len(batch))
        return [found[key] for key in keys]

    def forget(self, message_keys: Sequence[str], is_echo: Callable[[bytes], bool]) -> None:
        """Also removes results that name no message, as nothing says what they came from. No free page keeps any."""

        def delete(db: sqlite3.Connection) -> None:
            db.create_function("is_echo", 1, is_echo)
            keys = [(key,) for key in message_keys]
            db.executemany("DELETE FROM results WHERE key IN (SELECT key FROM origins WHERE message_key = ?)", keys)
            db.execute("DELETE FROM results WHERE key NOT IN (SELECT key FROM origins) OR is_echo(value)")
            db.execute("DELETE FROM origins WHERE key NOT IN (SELECT key FROM results)")
            db.commit()
            db.execute("VACUUM")

        if self.path.exists():
            self.file.run(delete)
        self.file.discard_copies()

    def lookup(self, keys: Sequence[str]) -> dict[str, bytes]:
        """Those of the results that are kept. With `keep`, it serves a model whose results come late or not at all."""
        return self.file.run(partial(_select, keys)) if keys and self.path.exists() else {}

    def keep(self, results: Mapping[str, bytes], origins: Mapping[str, Sequence[str]]) -> None:
        self._save(results, _links((key, origins[key]) for key in results), on_conflict="REPLACE")

    def link(self, origins: Sequence[tuple[str, Sequence[str]]]) -> None:
        """Note, for each key, messages that its result came from."""
        self._save({}, _links(origins))

    def unlink_all_but(self, message_keys: Collection[str]) -> None:
        """Drop every other origin. `forget` then removes the results that are left with none."""

        def delete(db: sqlite3.Connection) -> None:
            db.create_function("is_known", 1, message_keys.__contains__)
            db.execute("DELETE FROM origins WHERE NOT is_known(message_key)")

        if self.path.exists():
            self.file.run(delete)

    def drop(self, keys: Sequence[str]) -> None:
        self.file.run(lambda db: db.executemany("DELETE FROM results WHERE key = ?", ((key,) for key in keys)))

    def _save(self, results: Mapping[str, bytes], links: Sequence[Link], on_conflict: str = "IGNORE") -> None:
        """An origin that is known already dirties no page, so a fetch with nothing new never waits for the disk."""

        def insert(db: sqlite3.Connection) -> None:
            db.executemany("INSERT OR IGNORE INTO origins VALUES (?, ?)", links)
            db.executemany(f"INSERT OR {on_conflict} INTO results VALUES (?, ?)", results.items())

        if results or links:
            self.file.run(insert)


def _links(origins: Iterable[tuple[str, Sequence[str]]]) -> list[Link]:
    """An empty key names no message: a result from the user's own statement has no origin, and any forget takes it."""
    return [(message, key) for key, messages in origins for message in messages if message]


def _select(keys: Collection[str], db: sqlite3.Connection) -> dict[str, bytes]:
    found: dict[str, bytes] = {}
    for batch in _batches(list(dict.fromkeys(keys)), KEYS_PER_QUERY):
        found.update(db.execute(f"SELECT key, value FROM results WHERE key IN ({','.join('?' * len(batch))})", batch))
    return found


def _batches(keys: list[str], size: int) -> Iterator[list[str]]:
    return (keys[start : start + size] for start in range(0, len(keys), size))
