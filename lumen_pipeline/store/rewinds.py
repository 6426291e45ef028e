"""Withdraw the turns that a rewind took back, where the agent recorded it in another file or session."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from lumen_pipeline.core.rows.evidence import StoredMessage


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


def _entry(row: StoredMessage) -> tuple[object, ...]:
    return row.message_id, row.role, row.said_at


def _takes_back(rewind: StoredMessage, row: StoredMessage) -> bool:
    if row.ordinal is None or rewind.ordinal is None or row.conversation_id != rewind.conversation_id:
        return False
    return row.ordinal >= rewind.ordinal and row.said_at < rewind.said_at
