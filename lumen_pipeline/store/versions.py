"""Merge versions of a conversation so that the order of their arrival does not matter."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.evidence import StoredMessage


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
