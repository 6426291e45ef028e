"""Tell what forgetting would take."""

from collections.abc import Iterator
from datetime import tzinfo

from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.text import one_line
from lumen_pipeline.maintenance.forget.plan import Plan
from lumen_pipeline.store.journal import UNDO
from lumen_pipeline.synthesis.markup import day

Preview = dict[str, list[dict[str, str]]]

SHOWN, WIDTH = 12, 116
GOING = {
    "messages": "Messages that go",
    "replies": "With them, the assistant's replies, and copies",
    "summaries": "Summaries that cover them",
    "echoes": "Echoes, cut from other replies and summaries, and sentences cut from copies",
    "titles": "Titles of conversations",
    "beliefs": "Beliefs that go",
    "imported_claims": "Imported claims that go",
    "decisions": "Your decisions that go, or lose words",
    "notes": "Lines of your notes that go, or lose words",
}
# The user named none of these, so they are never shortened.
IN_FULL = ("echoes", "titles", "imported_claims", "decisions", "notes")
STAYING = {
    "weakened_beliefs": "These beliefs stay, because other messages say them too (--belief forgets those)",
    "similar_messages": "These messages say something similar, and stay",
}


def preview(plan: Plan, zone: tzinfo) -> Preview:
    def _message(row: Message) -> dict[str, str]:
        return {"id": row.message_key, "day": day(row.said_at, zone), "role": row.role, "text": row.text}

    loss = plan.loss
    removed = sorted((row for row in loss.removed if not row.withdrawn), key=lambda row: row.said_at)
    others = [row for row in removed if row.message_key not in plan.targets.messages]
    replies = [row for row in others if not row.covers and _is_reply(row, plan)]
    summaries = [row for row in others if row.covers]
    emptied = [row for row in others if not row.covers and not _is_reply(row, plan)]
    titles = {old.conversation_key: old.title for old, new in loss.changed if old.title != new.title}
    return {
        "messages": [_message(row) for row in removed if row.message_key in plan.targets.messages],
        "replies": [_message(row) for row in replies],
        "summaries": [_message(row) for row in summaries],
        "echoes": [*map(_message, emptied), *(_message(row) | {"text": "".join(parts)} for row, parts in loss.cut)],
        "titles": [{"id": key, "text": title or ""} for key, title in titles.items()],
        "beliefs": [{"id": key, "text": text} for key, text in plan.beliefs.items()],
        "imported_claims": [{"id": key, "text": text} for key, text in plan.imported.items()],
        "decisions": [
            {"id": entry.entry_id, "day": day(entry.at, zone), "text": entry.kind}
            for entry in loss.entries_touched
            if entry.kind != UNDO
        ],
        "notes": [{"text": line} for line in plan.notes],
        "weakened_beliefs": [{"id": key, "text": text} for key, text in plan.weakened.items()],
        "similar_messages": [_message(row) for row in plan.similar],
    }


def describe(found: Preview, whole: bool = False) -> Iterator[str]:
    for name, heading in (GOING | STAYING).items():
        if rows := found[name]:
            yield f"{heading}: {len(rows):,}"
            shown = rows if whole or name in IN_FULL else rows[:SHOWN]
            for row in shown:
                line = "  ".join(one_line(value) for value in row.values())
                yield f"  {line if len(line) <= WIDTH or name in IN_FULL else line[: WIDTH - 1] + '…'}"
            if len(rows) > len(shown):
                yield f"  and {len(rows) - SHOWN:,} more; --dry-run lists them all"
            yield ""
    yield "Model results, vectors and old pages that were made from what goes are removed too."


def _is_reply(row: Message, plan: Plan) -> bool:
    return row.message_key in plan.tombstone.messages
