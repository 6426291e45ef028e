"""Tell what forgetting would take."""

from collections.abc import Iterator
from datetime import tzinfo

from lumen_pipeline.rows.evidence import Message
from lumen_pipeline.steps.forgetting.plan import Plan
from lumen_pipeline.store.echoes import sentences
from lumen_pipeline.store.journal import UNDO
from lumen_pipeline.synthesis.markup import day
from lumen_pipeline.text import one_line

Preview = dict[str, list[dict[str, str]]]

SHOWN, WIDTH = 12, 116
GOING = {
    "messages": "Messages that go",
    "replies": "With them, the assistant's replies, and copies",
    "summaries": "Summaries that cover them",
    "echoes": "Echoes, cut from other replies and summaries",
    "titles": "Titles of conversations",
    "beliefs": "Beliefs that go",
    "decisions": "Your decisions that go, or lose words",
    "notes": "Lines of your notes that go, or lose words",
}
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
    replies = [row for row in others if row.role == "user" or (row.role == "assistant" and _is_reply(row, plan))]
    summaries = [row for row in others if row.covers]
    emptied = [row for row in others if row.role != "user" and not row.covers and not _is_reply(row, plan)]
    cut = [
        (old, "".join(part for part in sentences(old.text) if part.strip() not in new.text))
        for old, new in loss.changed
    ]
    titles = {old.conversation_key: old.title for old, new in loss.changed if old.title != new.title}
    return {
        "messages": [_message(row) for row in removed if row.message_key in plan.targets.messages],
        "replies": [_message(row) for row in replies],
        "summaries": [_message(row) for row in summaries],
        "echoes": [*map(_message, emptied), *(_message(row) | {"text": text} for row, text in cut if text)],
        "titles": [{"id": key, "text": title or ""} for key, title in titles.items()],
        "beliefs": [{"id": key, "text": text} for key, text in plan.beliefs.items()],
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
            for row in rows if whole else rows[:SHOWN]:
                line = "  ".join(one_line(value) for value in row.values())
                yield f"  {line if len(line) <= WIDTH else line[: WIDTH - 1] + '…'}"
            if len(rows) > SHOWN and not whole:
                yield f"  and {len(rows) - SHOWN:,} more; --dry-run lists them all"
            yield ""
    yield "Model results, vectors, imported claims and old pages that were made from what goes are removed too."


def _is_reply(row: Message, plan: Plan) -> bool:
    return row.message_key in plan.tombstone.messages
