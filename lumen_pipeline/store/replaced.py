"""Keys that have given way to others, as when a better copy of a chat arrives. Decisions follow them."""

from collections.abc import Collection, Mapping

import pyarrow as pa

from lumen_pipeline.core.rows.evidence import ReplacedKey
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.parquet import among, from_arrow, read_as, to_arrow, write_table


class ReplacedKeys:
    """The file holds keys only. No successor is itself replaced, so one look-up finds today's key."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._path = home.evidence / "replaced_keys.parquet"

    def successors(self, keys: Collection[str]) -> dict[str, str]:
        """Today's key for each of these that has been replaced."""
        return _pairs(self._table(), "key", keys) if keys else {}

    def former(self, keys: Collection[str]) -> dict[str, str]:
        """The keys that these have replaced, each with its successor."""
        return _pairs(self._table(), "successor", keys) if keys else {}

    def add(self, successors: Mapping[str, str]) -> None:
        """Call it before the replacement is stored, so that a crash cannot lose the way to the new key."""
        if not successors:
            return
        with self._home.lock("evidence"):
            table = self._table()
            known = _pairs(table, "key", {*successors, *successors.values()})
            if all(known.get(key) == successor for key, successor in successors.items()):
                return
            earlier = _pairs(table, "successor", successors)
            steps = earlier | dict(successors)
            rows = [ReplacedKey(key, last) for key in steps if (last := _last(key, successors, steps)) != key]
            kept = table.filter(~among("key", {*steps, *successors.values()}))
            write_table(self._path, pa.concat_tables([kept, to_arrow(ReplacedKey, rows)]))

    def _table(self) -> pa.Table:
        return read_as(self._path, ReplacedKey)


def _pairs(table: pa.Table, column: str, keys: Collection[str]) -> dict[str, str]:
    return {row.key: row.successor for row in from_arrow(ReplacedKey, table.filter(among(column, keys)))}


def _last(key: str, newest: Mapping[str, str], steps: Mapping[str, str]) -> str:
    seen = {key}
    key = steps[key]
    while key in newest and key not in seen:
        seen.add(key)
        key = newest[key]
    return key
