"""Merge the copies and versions of a conversation into one, whatever the order in which they arrive.

`ReplacedKeys` records the keys that lose out, so that decisions made under them still apply.
"""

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
    """Keys that others have replaced. No successor is itself replaced, so one look-up finds today's key."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._path = home.evidence / "replaced_keys.parquet"

    def successors(self, keys: Collection[str]) -> dict[str, str]:
        """Return today's key for each of these that has been replaced."""
        return _pairs(self._table(), "key", keys) if keys else {}

    def former(self, keys: Collection[str]) -> dict[str, str]:
        """Return the keys that these have replaced, each with its successor."""
        return _pairs(self._table(), "successor", keys) if keys else {}

    def add(self, successors: Mapping[str, str]) -> None:
        """Record replacements. Call it before they are stored, so that a crash cannot lose the new key."""
        if not successors:
            return
        with self._home.lock("evidence"):
            table = self._table()
            known = _pairs(table, "key", {*successors, *successors.values()})
            if all(known.get(key) == successor for key, successor in successors.items()):
                return
            earlier = _pairs(table, "successor", successors)
            steps = earlier | dict(successors)
            rows = [ReplacedKey(key, last) for key in steps if (last := _final_key(key, successors, steps)) != key]
            kept = table.filter(~among("key", {*steps, *successors.values()}))
            write_table(self._path, pa.concat_tables([kept, to_arrow(ReplacedKey, rows)]))

    def _table(self) -> pa.Table:
        return read_as(self._path, ReplacedKey)


def joined_keys(links: pa.Table, keys: Collection[str]) -> dict[str, str]:
    """Return, for these conversations and all that are linked to them, the key of the joined conversation."""
    neighbours: dict[str, set[str]] = {key: set() for key in keys}
    forms: dict[str, str] = {}
    frontier = set(keys)
    while frontier:
        marks = links.filter(among("conversation_key", frontier))["mark"].to_pylist()
        by_mark = defaultdict(list)
        for link in from_arrow(ConversationLink, links.filter(among("mark", marks))):
            by_mark[link.mark].append(link)
            forms[link.conversation_key] = max(link.form, forms.get(link.conversation_key, ""))
        known = set(neighbours)
        for group in by_mark.values():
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
    """Return the best version of each message, once, in order. Those that were withdrawn come last."""
    rows = _apply_rewinds(_merge_versions(versions))
    kept_for = _duplicates(rows) if len({row.form for row in rows}) > 1 else {}
    rows = sorted((row for row in rows if row.message_key not in kept_for), key=_sort_key)
    return [
        row
        if (row.conversation_key, row.position) == (key, position) and not kept_for
        else replace(row, conversation_key=key, position=position, covers=tuple(kept_for.get(k, k) for k in row.covers))
        for position, row in enumerate(rows)
    ]


def duplicate_keys(versions: Iterable[StoredMessage]) -> dict[str, str]:
    """Return the key of each message that `merge_copies` leaves out, mapped to the key that it keeps."""
    return _duplicates(_merge_versions(versions))


def collapse_whitespace(text: str) -> str:
    """Return the text with single spaces. Formats join the blocks of a message in different ways."""
    return " ".join(text.split())


def _merge_versions(versions: Iterable[StoredMessage]) -> list[StoredMessage]:
    """Keep the best version of each message of one conversation, and number them.

    A message that a later export lacks is kept. Positions follow from the winners alone, so they are order-free too.
    """
    best: dict[str, StoredMessage] = {}
    for version in versions:
        other = best.get(version.message_key)
        best[version.message_key] = version if other is None else _choose(other, version)
    ordered = sorted(best.values(), key=lambda row: (row.order_at or datetime.min, row.order_index, row.message_key))
    return [row if row.position == at else replace(row, position=at) for at, row in enumerate(ordered)]


def _apply_rewinds(rows: Sequence[StoredMessage]) -> list[StoredMessage]:
    """Withdraw the turns that a rewind recorded in another file or session took back.

    Codex starts a new file that names the first ordinal to go. OpenClaw copies the entries into a new session, and
    withdraws them only there.
    """
    rewinds = [row for row in rows if row.rewinds]
    withdrawn_at: dict[tuple[object, ...], datetime] = {}
    for row in rows:
        if row.withdrawn and row.version_at:
            withdrawn_at[_turn_key(row)] = max(row.version_at, withdrawn_at.get(_turn_key(row), datetime.min))

    def is_taken_back(row: StoredMessage) -> bool:
        in_later_copy = withdrawn_at.get(_turn_key(row), datetime.min) > (row.version_at or datetime.max)
        return in_later_copy or any(_takes_back(rewind, row) for rewind in rewinds)

    return [replace(row, withdrawn=True, text="") if is_taken_back(row) else row for row in rows]


def _duplicates(rows: Iterable[StoredMessage]) -> dict[str, str]:
    """Return the key of each message that a better copy also holds, mapped to its key there."""
    groups = defaultdict(list)
    for row in rows:
        if not (row.withdrawn or row.orphaned):
            groups[row.role, " ".join(row.text.split()), row.occurrence].append(row)
    duplicates: dict[str, str] = {}
    for group in groups.values():
        kept: list[StoredMessage] = []
        for row in sorted(group, key=lambda row: row.form, reverse=True):
            best = next((each for each in kept if each.form != row.form and not _were_said_apart(each, row)), None)
            # A leaf summary stays while its own source holds it, since the other may yet be orphaned.
            if best and not row.covers:
                duplicates[row.message_key] = best.message_key
            else:
                kept.append(row)
    return duplicates


def _were_said_apart(one: StoredMessage, other: StoredMessage) -> bool:
    """Return True if the same words were said twice, as two branches may each hold a "yes".

    Copies of one kind agree on times, except transcripts without ids.
    """
    keeps_times = bool(one.files or other.files) or one.message_id != one.message_key
    dated = not (one.time_estimated or other.time_estimated)
    return one.kind == other.kind and keeps_times and dated and one.said_at != other.said_at


def _sort_key(row: StoredMessage) -> tuple[object, ...]:
    """Sort what only an undated copy holds after the rest, and a leaf summary just after its last message."""
    words = row.text if row.files else ""  # which of two rows in one place got which key depends on their arrival
    return row.withdrawn, row.order_at or datetime.max, row.order_index, bool(row.covers), words, row.message_key


def _choose(one: StoredMessage, other: StoredMessage) -> StoredMessage:
    """Return the better version, with the earlier estimated time and an offset or project that only one has."""
    winner, loser = sorted((one, other), key=_rank, reverse=True)
    if loser.project and not winner.project:
        winner = replace(winner, project=loser.project)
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
        row.project or "",
        row.utc_offset or 0,
    )


def _turn_key(row: StoredMessage) -> tuple[object, ...]:
    return row.message_id, row.role, row.said_at


def _takes_back(rewind: StoredMessage, row: StoredMessage) -> bool:
    if row.ordinal is None or rewind.ordinal is None or row.conversation_id != rewind.conversation_id:
        return False
    return row.ordinal >= rewind.ordinal and row.said_at < rewind.said_at


def _pairs(table: pa.Table, column: str, keys: Collection[str]) -> dict[str, str]:
    return {row.key: row.successor for row in from_arrow(ReplacedKey, table.filter(among(column, keys)))}


def _final_key(key: str, newest: Mapping[str, str], steps: Mapping[str, str]) -> str:
    seen = {key}
    key = steps[key]
    while key in newest and key not in seen:
        seen.add(key)
        key = newest[key]
    return key
