"""Read the marked-up conversations in `data`; `data/README.md` describes the markup.

`python -m training.markup FILE...` lists faulty conversations and counts what the others hold.
"""

import re
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from lumen_pipeline.models.words import word_spans

DATA = Path(__file__).parent / "data"
ROLES = ("user", "summary", "assistant")
VOICE_CODES = {"o": "own", "m": "material", "t": "task", "i": "invention", "q": "question"}
SPEAKER = "Nova"
MARK = re.compile(
    r"\[\[(?:ok (?P<confirmed>.+?)|(?P<code>[petswg][fcvar]!?\??) (?P<quote>.+?) => (?P<statement>.+?))\]\](?!\])"
    r"|\{(?P<voice>[omtiq])\}|<<(?P<name>[^<>\n]{1,40})>>",
    re.DOTALL,
)
NAME = re.compile(r"<<([^<>\n]{1,40})>>")


@dataclass(frozen=True)
class Span:
    start: int
    end: int
    code: str
    statement: str = ""

    @property
    def is_minor(self) -> bool:
        return self.code.endswith("?")

    def meets(self, start: int, end: int) -> bool:
        """Return True if half of the shorter of the two ranges lies on the other."""
        return 2 * (min(end, self.end) - max(start, self.start)) >= min(end - start, self.end - self.start)


@dataclass
class Turn:
    role: str
    text: str = ""
    is_marked: bool = True
    """False for a turn that is only context."""
    spans: list[Span] = field(default_factory=list)
    voices: list[tuple[int, str]] = field(default_factory=list)
    """Where each voice begins. Empty if the voices are not labelled."""
    names: list[tuple[int, int]] = field(default_factory=list)

    def voice_at(self, offset: int) -> str | None:
        return next((voice for start, voice in reversed(self.voices) if start <= offset), None)


@dataclass
class Conversation:
    title: str
    turns: list[Turn]
    title_name: str | None = None


def parse_conversation(block: str) -> Conversation:
    role, _, title = (part.strip() for part in block.partition("\n")[0].partition("|"))
    parts = re.split(rf"^\+ ({'|'.join(ROLES)}) *\n", block.partition("\n")[2], flags=re.MULTILINE)
    if role not in ROLES:
        raise ValueError(f"the role must be one of {ROLES}")
    turns = []
    for speaker, body in zip([role, *parts[1::2]], parts[::2], strict=True):
        if body.startswith("< "):
            previous, _, body = body[2:].partition("\n")
            turns.append(Turn("user" if speaker == "assistant" else "assistant", previous, is_marked=False))
        turns.append(_parse_turn(speaker, body.strip()))
    named = NAME.search(title)
    return Conversation(NAME.sub(r"\1", title), turns, named[1] if named else None)


def _parse_turn(role: str, marked: str) -> Turn:
    turn = Turn(role)
    _add(turn, marked)
    if not turn.text.strip():
        raise ValueError("a turn has no text")
    if re.search(r"\[\[[a-z!?]{2,4} ", turn.text):
        raise ValueError("a claim is not closed, lies inside another, has no statement or has an unknown code")
    cuts = {offset for span in turn.spans for offset in (span.start, span.end)}
    if any(start < cut < end for start, end in word_spans(turn.text) for cut in cuts):
        raise ValueError("a mark cuts through a word: contractions and possessives are one word")
    return turn


def _add(turn: Turn, marked: str) -> None:
    at = 0
    for mark in MARK.finditer(marked):
        turn.text += marked[at : mark.start()]
        at, start = mark.end(), len(turn.text)
        if mark["voice"]:
            turn.voices.append((start, VOICE_CODES[mark["voice"]]))
        elif mark["name"]:
            turn.text += mark["name"]
            turn.names.append((start, len(turn.text)))
        else:
            _add(turn, mark["confirmed"] or mark["quote"])
            turn.spans.append(Span(start, len(turn.text), mark["code"] or "ok", mark["statement"] or ""))
    turn.text += marked[at:]


def blocks(path: Path) -> list[str]:
    return re.split(r"^@ ", path.read_text(encoding="utf-8"), flags=re.MULTILINE)[1:]


def read_blocks(folder: str) -> list[str]:
    return [block for path in sorted((DATA / folder).glob("*.txt")) for block in blocks(path)]


def main() -> None:
    counts: Counter[str] = Counter(faults=0)
    for path in map(Path, sys.argv[1:]):
        for block in blocks(path):
            try:
                turns = [turn for turn in parse_conversation(block).turns if turn.is_marked]
            except ValueError as error:
                counts["faults"] += 1
                print(f"{path}: {error}\n    {block.strip()[:300]!r}")
                continue
            counts.update(conversations=1, messages=len(turns), claims=sum(len(turn.spans) for turn in turns))
    print(", ".join(f"{count} {name}" for name, count in counts.items()))
    sys.exit(bool(counts["faults"]))


if __name__ == "__main__":
    main()
