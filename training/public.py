"""Real people's conversations from the public training folder, joined with the labels in `data/public`."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from training.markup import DATA, VOICE_CODES, Conversation, Span, Turn

Message = tuple[str, str, str]
"""An id, a role and a text."""
COPIED = re.compile(r"\{(\d+):(\d+)\}")


def public_chats(folder: Path) -> Iterator[list[Message]]:
    """Every conversation. A message without an id of its own is named by its file's letter, its line and its place."""
    for path in sorted((folder / "chats").glob("*.jsonl")):
        for row in _rows(path):
            yield [(each["id"], each["role"], each["content"]) for each in row["messages"]]
    for line, row in enumerate(_rows(folder / "ikat/topics.jsonl")):
        turns = enumerate(row["turns"])
        yield [(f"k{line}m{n}", role, turn[role] or "") for n, turn in turns for role in ("user", "assistant")]
    for letter, name in (("v", "movie"), ("r", "recipe")):
        for line, row in enumerate(_rows(folder / f"laps/{name}.jsonl")):
            yield [(f"{letter}{line}m{n}", each["role"], each["content"]) for n, each in enumerate(row["messages"])]
    for line, row in enumerate(_rows(folder / "offmychest/sentences.jsonl")):
        yield [(f"c{line}m0", "user", row["text"])]


def labelled_public(folder: Path) -> Iterator[Conversation]:
    labels = {row["id"]: row for path in sorted((DATA / "public").glob("*.jsonl")) for row in _rows(path)}
    for messages in public_chats(folder):
        turns = [_turn(role, text, labels.get(key) if role == "user" else None) for key, role, text in messages]
        if any(turn.is_marked for turn in turns):
            yield Conversation("", turns)


def _turn(role: str, text: str, label: dict[str, Any] | None) -> Turn:
    if label is None:
        return Turn(role, text, is_marked=False)
    spans = [
        Span(start, end, code, COPIED.sub(lambda copy: text[int(copy[1]) : int(copy[2])], statement))
        for start, end, code, statement in label.get("claims", [])
    ]
    return Turn(role, text, True, spans, [(start, VOICE_CODES[code]) for start, code in label["voices"]])


def _rows(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]
