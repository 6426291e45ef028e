"""Cut a message into the stretches of prose that the tagger reads."""

import re
from collections.abc import Iterator

from lumen_pipeline.claims.context import Turn
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.models.tagger import Passage, word_spans

PASSAGE_WORDS = 170
OPENING_WORDS = 26
NEAR_WORDS = 22
WORDS_BEFORE, WORDS_AFTER = 50, 14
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


def passages_of(turn: Turn) -> Iterator[tuple[int, Passage]]:
    """Each passage of the turn's message, with its offset there."""
    message, context = turn.message, _context(turn)
    title = first_words(message.title or "", TITLE_WORDS)
    places = [
        (block + start, block + end)
        for block, block_end in prose_ranges(message.text)
        for start, end in _windows(message.text[block:block_end])
    ]
    texts = [message.text[start:end] for start, end in places]
    for number, ((start, _), text) in enumerate(zip(places, texts, strict=True)):
        # How a long message opens and closes says what it is: a paste, a story, a project's notes.
        parts = [*context[:1], first_words(texts[0], NEAR_WORDS)] if number else [*context]
        if number < len(texts) - 1:
            parts.insert(0, f"… {last_words(texts[-1], TITLE_WORDS)}")
        if number and (number > 1 or len(word_spans(texts[0])) > NEAR_WORDS):
            parts.append(f"… {last_words(texts[number - 1], TITLE_WORDS)}")
        yield start, Passage(message.role, title, " | ".join(parts), text)


def _context(turn: Turn) -> list[str]:
    excerpts = ((message.role, excerpt_of(message, turn)) for message in turn.context)
    return [f"> {excerpt}" if role == "assistant" else excerpt for role, excerpt in excerpts if excerpt]


def excerpt_of(earlier: Message, turn: Turn) -> str:
    """A few words of a message before the turn: how a person began theirs, or how the assistant ended its own."""
    if earlier.role == "assistant":
        return last_words(prose(earlier.text), NEAR_WORDS)
    return first_words(prose(earlier.text), OPENING_WORDS if earlier is turn.opening else NEAR_WORDS)


def surroundings(before: str, after: str) -> tuple[str, str]:
    """The words on either side of a quote, and those with which the text opens."""
    opening, near = first_words(before, WORDS_AFTER), last_words(before, WORDS_BEFORE)
    return near if near.startswith(opening) else f"{opening} … {near}", first_words(after, WORDS_AFTER)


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
