"""What the user has said about questions, in the journal.

An answer is a decision about beliefs, so that one entry changes both and `lumen undo` takes both back. Its reason
names the question.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.journal import Entry

AREA = "question"
ADD, DISMISS = f"{AREA}.add", f"{AREA}.dismiss"
REASON = re.compile(r"question (?P<id>q[0-9a-f]+): (?P<stance>\w+)(?: in (?P<record>\w+))?")


@dataclass(frozen=True, slots=True)
class Verdict:
    """An answer or a dismissal."""

    entry_id: str
    at: datetime
    question_id: str
    stance: str | None
    """None for a dismissal."""
    record_id: str | None = None
    """The record that holds the user's words."""


def reason_for(question_id: str, stance: str, record_id: str | None) -> str:
    return f"question {question_id}: {stance}" + (f" in {record_id}" if record_id else "")


def verdicts(entries: Iterable[Entry]) -> Iterator[Verdict]:
    for entry in entries:
        if entry.kind == DISMISS:
            yield Verdict(entry.entry_id, entry.at, text_in(entry, "question_id"), None)
        elif entry.kind.startswith("belief."):
            for change in entry.body.get("changes", ())[:1]:
                if found := REASON.fullmatch(change.get("reason", "")):
                    yield Verdict(entry.entry_id, entry.at, found["id"], found["stance"], found["record"])


def text_in(entry: Entry, field: str) -> str:
    if not isinstance(text := entry.body.get(field), str):
        raise LumenError(f"the journal's entry {entry.entry_id} is damaged: restore or delete its line")
    return text
