"""Make one conversation of its copies in several formats, the same one in whatever order they arrive."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

import pyarrow as pa

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.evidence import ConversationLink, ReplacedKey, StoredMessage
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


def joined_keys(links: pa.Table, keys: Collection[str]) -> dict[str, str]:
    """For these conversations and all that are linked to them, the key of the conversation that they make together."""
    neighbours: dict[str, set[str]] = {key: set() for key in keys}
    forms: dict[str, str] = {}
    frontier = set(keys)
    while frontier:
        marks = links.filter(among("conversation_key", frontier))["mark"].to_pylist()
        bearers = defaultdict(list)
        for link in from_arrow(ConversationLink, links.filter(among("mark", marks))):
            bearers[link.mark].append(link)
            forms[link.conversation_key] = max(link.form, forms.get(link.conversation_key, ""))
        known = set(neighbours)
        for group in bearers.values():
            if len({link.side for link in group}) > 1:
                for link in group:
                    neighbours.setdefault(link.conversation_key, set()).add(group[0].conversation_key)
                    neighbours[group[0].conversation_key].add(link.conversation_key)
        frontier = neighbours.keys() - known
    joined: dict[str, str] = {}
    for key in sorted(neighbours, key=lambda key: forms.get(key, ""), reverse=True):
        waiting = [key]
        while waiting:
            if (member := waiting.pop()) not in joined:
                joined[member] = key
                waiting += neighbours[member]
    return joined


def merge_copies(key: str, versions: Iterable[StoredMessage]) -> list[StoredMessage]:
    """The best version of each message, once, in order. Those that were withdrawn come last."""
    rows = apply_rewinds(merge_versions(versions))
    kept_for = _duplicates(rows) if len({row.form for row in rows}) > 1 else {}
    rows = sorted((row for row in rows if row.message_key not in kept_for), key=_order)
    return [
        row
        if (row.conversation_key, row.position) == (key, position) and not kept_for
        else replace(row, conversation_key=key, position=position, covers=tuple(kept_for.get(k, k) for k in row.covers))
        for position, row in enumerate(rows)
    ]


def duplicate_keys(versions: Iterable[StoredMessage]) -> dict[str, str]:
    """The messages that `merge_copies` leaves out, each with the key of the one that it keeps."""
    return _duplicates(merge_versions(versions))


def collapse_whitespace(text: str) -> str:
    """Formats join the blocks of a message in different ways."""
    return " ".join(text.split())


def merge_versions(versions: Iterable[StoredMessage]) -> list[StoredMessage]:
    """Keep the best version of each message of one conversation, and number them.

    A message that a later export lacks is kept. Positions follow from the winners alone, so they are order-free too.
    """
    best: dict[str, StoredMessage] = {}
    for version in versions:
        rival = best.get(version.message_key)
        best[version.message_key] = version if rival is None else _choose(rival, version)
    ordered = sorted(best.values(), key=lambda row: (row.order_at or datetime.min, row.order_index, row.message_key))
    return [replace(row, position=position) for position, row in enumerate(ordered)]


def apply_rewinds(rows: Sequence[StoredMessage]) -> list[StoredMessage]:
    """The rows are one conversation's, from all its copies. The order in which those arrived does not matter.

    Codex starts a new file that names the first ordinal to go. OpenClaw copies the entries into a new session, and
    withdraws them only there.
    """
    rewinds = [row for row in rows if row.rewinds]
    withdrawn_at: dict[tuple[object, ...], datetime] = {}
    for row in rows:
        if row.withdrawn and row.version_at:
            withdrawn_at[_entry(row)] = max(row.version_at, withdrawn_at.get(_entry(row), datetime.min))

    def is_taken_back(row: StoredMessage) -> bool:
        in_later_copy = withdrawn_at.get(_entry(row), datetime.min) > (row.version_at or datetime.max)
        return in_later_copy or any(_takes_back(rewind, row) for rewind in rewinds)

    return [replace(row, withdrawn=True, text="") if is_taken_back(row) else row for row in rows]


def _duplicates(rows: Iterable[StoredMessage]) -> dict[str, str]:
    """The messages that a better copy also holds, each with the key that it has there."""
    groups = defaultdict(list)
    for row in rows:
        if not (row.withdrawn or row.orphaned):
            groups[row.role, " ".join(row.text.split()), row.occurrence].append(row)
    twins: dict[str, str] = {}
    for group in groups.values():
        kept: list[StoredMessage] = []
        for row in sorted(group, key=lambda row: row.form, reverse=True):
            best = next((each for each in kept if each.form != row.form and not _were_said_apart(each, row)), None)
            # A leaf summary stays while its own source holds it, since the other may yet be orphaned.
            if best and not row.covers:
                twins[row.message_key] = best.message_key
            else:
                kept.append(row)
    return twins


def _were_said_apart(one: StoredMessage, other: StoredMessage) -> bool:
    """Two branches may each hold a "yes". Copies of one kind agree on times, except transcripts without ids."""
    keeps_times = bool(one.files or other.files) or one.message_id != one.message_key
    dated = not (one.time_estimated or other.time_estimated)
    return one.kind == other.kind and keeps_times and dated and one.said_at != other.said_at


def _order(row: StoredMessage) -> tuple[object, ...]:
    """What only an undated copy holds comes after the rest. A leaf summary shares the place of its last message."""
    words = row.text if row.files else ""  # which of two rows in one place got which key depends on their arrival
    return row.withdrawn, row.order_at or datetime.max, row.order_index, bool(row.covers), words, row.message_key


def _choose(one: StoredMessage, other: StoredMessage) -> StoredMessage:
    winner, loser = sorted((one, other), key=_rank, reverse=True)
    if one.time_estimated and other.time_estimated:
        return replace(winner, said_at=min(one.said_at, other.said_at))
    if winner.utc_offset is None and loser.utc_offset is not None and one.said_at == other.said_at:
        return replace(winner, utc_offset=loser.utc_offset)
    return winner


def _rank(row: StoredMessage) -> tuple[object, ...]:
    # Newer rules outrank the hash, so a secret that they catch leaves the evidence when its source is read again.
    return (
        not row.time_estimated,
        row.version_at or datetime.min,
        row.rules_version,
        datetime.min if row.time_estimated else row.said_at,
        content_hash(row.text, row.role, row.speaker),
        content_hash(row.title, row.covers, row.conversation_id, row.message_id, row.order_at, row.order_index),
        row.source_id,
        row.utc_offset or 0,
    )


def _entry(row: StoredMessage) -> tuple[object, ...]:
    return row.message_id, row.role, row.said_at


def _takes_back(rewind: StoredMessage, row: StoredMessage) -> bool:
    if row.ordinal is None or rewind.ordinal is None or row.conversation_id != rewind.conversation_id:
        return False
    return row.ordinal >= rewind.ordinal and row.said_at < rewind.said_at


def _pairs(table: pa.Table, column: str, keys: Collection[str]) -> dict[str, str]:
    return {row.key: row.successor for row in from_arrow(ReplacedKey, table.filter(among(column, keys)))}


def _last(key: str, newest: Mapping[str, str], steps: Mapping[str, str]) -> str:
    seen = {key}
    key = steps[key]
    while key in newest and key not in seen:
        seen.add(key)
        key = newest[key]
    return key
