"""A short history with a chain of paraphrases, a move, a conversation across two months, and an edit."""

import json
from datetime import datetime, timedelta
from pathlib import Path

SAMPLE = Path(__file__).parents[2] / "data" / "sample" / "history.jsonl"
AS_OF = "2025-04-30"
MONTHS = ["2025-01", "2025-02", "2025-03"]


def conversation(name, start, *said, gap=timedelta(minutes=5), **fields):
    """Each of the user's messages gets a reply that asserts nothing."""
    messages = []
    for number, text in enumerate(said):
        moment = (datetime.fromisoformat(start) + number * gap).isoformat()
        messages.append({"id": f"{name}-{number}", "role": "user", "timestamp": moment, "content": text})
        messages.append({"id": f"{name}-{number}r", "role": "assistant", "timestamp": moment, "content": "Go on."})
    return {"id": name, "messages": messages, **fields}


HISTORY = [
    conversation("home", "2025-01-06T09:00", "I live in Boston.", "I am allergic to peanuts."),
    conversation("tea-1", "2025-01-20T09:00", "I drink green tea every morning."),
    conversation("late", "2025-01-31T23:50", "I play the violin.", "I own a red bicycle.", gap=timedelta(hours=1)),
    conversation("tea-2", "2025-02-10T09:00", "I drink a cup of green tea every morning."),
    conversation("family", "2025-02-14T09:00", "My sister lives in Oslo.", "I work as a nurse."),
    conversation("tea-3", "2025-03-03T09:00", "I start each day with a cup of green tea."),
    conversation("move", "2025-03-15T09:00", "I no longer live in Boston. I live in Denver now."),
]
EDIT = conversation(
    "family", "2025-02-14T09:00", "My sister lives in Lyon.", "I work as a nurse.", updated_at="2025-03-20T09:00"
)
EDITED_HISTORY = [EDIT if each["id"] == EDIT["id"] else each for each in HISTORY]


def started_in(month):
    return [each for each in HISTORY if each["messages"][0]["timestamp"].startswith(month)]


def write_source(home, conversations):
    """The source lies inside the home, so a copy of the home has its own."""
    path = home.root / "history.jsonl"
    path.write_text("".join(json.dumps(each) + "\n" for each in conversations))
    return path
