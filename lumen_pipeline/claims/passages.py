"""Cut a message into the stretches of prose that the tagger reads."""

import re
from collections.abc import Iterator

from lumen_pipeline.models.tagger import Passage
from lumen_pipeline.models.words import word_spans
from lumen_pipeline.rows.evidence import Message

PASSAGE_WORDS = 170
CONTEXT_WORDS = 40
TITLE_WORDS = 14
LONGEST_WORD = 100

NOT_PROSE = re.compile(
    r"^[ \t]*(?P<fence>```|~~~).*?(?:(?P=fence)|\Z)|```.*?```|\"\"\".*?\"\"\""  # code, and text set off as a paste
    r"|^[ \t]*(?:>|\$ |>>> |Traceback \(|File \"|at [\w.$]+\()[^\n]*"  # quotation, shell and stack lines
    r"|^[ \t]*\[?\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[^\n]*"  # log lines
    r"|^[^\n]*(?:[{}]|\);)[ \t]*$"  # unfenced code
    r"|^-{2,} ?(?:Forwarded|Original) message.*"
    rf"|\[(?:image|photo|attachment|file):[^\]]*\]|\S{{{LONGEST_WORD},}}",
    re.MULTILINE | re.DOTALL | re.IGNORECASE,
)
LETTERS = re.compile(r"[^\W\d_]{2}")


def prose_ranges(text: str) -> list[tuple[int, int]]:
    cuts = [0, *(offset for match in NOT_PROSE.finditer(text) for offset in match.span()), len(text)]
    return [(start, end) for start, end in zip(cuts[::2], cuts[1::2], strict=True) if LETTERS.search(text, start, end)]


def prose(text: str) -> str:
    return "\n".join(text[start:end].strip() for start, end in prose_ranges(text))


def passages_of(message: Message, before: Message | None) -> Iterator[tuple[int, Passage]]:
    """Each passage with its offset in the message. `before` is the turn that the message answers."""
    title = first_words(message.title or "", TITLE_WORDS)
    previous = last_words(prose(before.text), CONTEXT_WORDS) if before else ""
    opening = None
    for block_start, block_end in prose_ranges(message.text):
        for start, end in _windows(message.text[block_start:block_end]):
            text = message.text[block_start + start : block_start + end]
            yield block_start + start, Passage(message.role, title, previous, text)
            previous = last_words(text, CONTEXT_WORDS)
            # The opening says what a long message is: a paste, a story, a project's notes.
            if opening:
                previous = f"{opening} … {last_words(text, CONTEXT_WORDS - TITLE_WORDS)}"
            opening = opening or first_words(text, TITLE_WORDS)


def first_words(text: str, count: int) -> str:
    spans = word_spans(text)[:count]
    return " ".join(text[: spans[-1][1]].split()) if spans else ""


def last_words(text: str, count: int) -> str:
    spans = word_spans(text)[-count:]
    return " ".join(text[spans[0][0] :].split()) if spans else ""


def _windows(text: str) -> Iterator[tuple[int, int]]:
    """Stretches of at most PASSAGE_WORDS, ending at a sentence where there is one, else at a joining word."""
    spans = word_spans(text.rstrip())
    words = [text[start:end] for start, end in spans]
    first = 0
    while first < len(spans):
        if words[first] == "\n":
            first += 1
            continue
        stop = min(first + PASSAGE_WORDS, len(spans))
        if stop < len(spans):
            places = range(stop, first + PASSAGE_WORDS // 3, -1)
            ends = [place for place in places if words[place - 1] in ".!?\n"]
            joints = [place for place in places if words[place].lower() in ("and", "so", "but", "anyway")]
            stop = (ends or joints or [stop])[0]
        yield spans[first][0], spans[stop - 1][1]
        first = stop
