"""Make one conversation of its copies in several formats, the same one in whatever order they arrive."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import datetime

import pyarrow as pa

from lumen_pipeline.core.rows.evidence import ConversationLink, StoredMessage
from lumen_pipeline.store.parquet import among, from_arrow
from lumen_pipeline.store.rewinds import apply_rewinds
from lumen_pipeline.store.versions import merge_versions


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
    kept_for = _twins(rows) if len({row.form for row in rows}) > 1 else {}
    rows = sorted((row for row in rows if row.message_key not in kept_for), key=_order)
    return [
        row
        if (row.conversation_key, row.position) == (key, position) and not kept_for
        else replace(row, conversation_key=key, position=position, covers=tuple(kept_for.get(k, k) for k in row.covers))
        for position, row in enumerate(rows)
    ]


def twins_among(versions: Iterable[StoredMessage]) -> dict[str, str]:
    """The messages that `merge_copies` leaves out, each with the key of the one that it keeps."""
    return _twins(merge_versions(versions))


def _twins(rows: Iterable[StoredMessage]) -> dict[str, str]:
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
