"""Score a home against real chats, whose labels are spans of text that must or may be believed."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.inputs import read_lines
from benchmarks.scoring import MOST_WORDS, Figures, read_gold, share
from lumen_pipeline.query import Memory

# A suffix for the figures' names, and the remainders of the line numbers, counted from 0, that they cover.
PARTS = {"": (0, 1), "_even": (0,), "_odd": (1,)}


@dataclass(frozen=True, slots=True)
class Span:
    message_id: str
    typed: str
    """The whole message as the history has it. The offsets are in this, not in the cleaned text that is stored."""
    start: int
    end: int
    must: bool

    def backs(self, claim: Mapping[str, Any]) -> bool:
        """Return True if the claim's quote and the span share at least half of the shorter of the two."""
        if claim["message_id"] != self.message_id or len(claim["statement"].split()) > MOST_WORDS:
            return False
        shorter = min(len(claim["quote"]), self.end - self.start)
        places = (match.span() for match in re.finditer(re.escape(claim["quote"]), self.typed))
        return any(2 * (min(end, self.end) - max(start, self.start)) >= shorter for start, end in places)


def read_spans(gold_file: Path) -> list[Span]:
    """Read the labelled spans, with their messages from the `history.jsonl` beside the labels."""
    chats = read_lines(gold_file.with_name("history.jsonl"))
    typed = {message["id"]: message["content"] for chat in chats for message in chat["messages"]}
    return [
        Span(span["message"], typed[span["message"]], span["start"], span["end"], span["label"] == "must")
        for span in read_gold(gold_file)["spans"]
    ]


def score_spans(home: Path, gold_file: Path) -> Figures:
    """Measure precision and recall over all conversations, and over each half of them."""
    chats = read_lines(gold_file.with_name("history.jsonl"))
    half = {message["id"]: number % 2 for number, chat in enumerate(chats) for message in chat["messages"]}
    verified = Memory(home).sql("SELECT message_id, statement, quote FROM claims WHERE verdict = 'verified'")
    spans, figures = read_spans(gold_file), {}
    for suffix, halves in PARTS.items():
        claims = [claim for claim in verified if half[claim["message_id"]] in halves]
        musts = [span for span in spans if span.must and half[span.message_id] in halves]
        figures |= {
            f"claims{suffix}": len(claims),
            f"real_precision{suffix}": share(any(span.backs(claim) for span in spans) for claim in claims),
            f"must_recall{suffix}": share(any(map(span.backs, claims)) for span in musts),
        }
    return figures
