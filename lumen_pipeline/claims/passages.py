"""The source text of a claim: a message in its conversation, the prose passages in it, and the quote."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.claims import Frame, Kind, Origin
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.language.detection import is_english
from lumen_pipeline.models.tagger import Passage
from lumen_pipeline.models.words import word_spans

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

ORIGINS: dict[str, Origin] = {"user": "stated", "summary": "summary", "assistant": "inferred"}

QUOTE_WORD = re.compile(r"\w+")

# What is worked out from a whole message is kept while its claims come by. A long one has thousands.
per_message = lru_cache(maxsize=16)
_text_hash = per_message(content_hash)


@dataclass(frozen=True, slots=True)
class Turn:
    """A message with its place in the conversation."""

    message: Message
    before: "Turn | None"
    """The turn that it follows. A summary follows none and is followed by none."""
    opening: Message | None = None
    """The first thing that a person said in the conversation, if that was earlier."""

    @property
    def previous(self) -> Message | None:
        return self.before.message if self.before else None

    @property
    def context(self) -> list[Message]:
        """Return the earlier messages that a model sees: the opening, and the two turns before."""
        near = list(islice(self.history(), 1, 3))[::-1]
        return [self.opening, *near] if self.opening and self.opening not in near else near

    @property
    def keys(self) -> list[str]:
        """Return the keys of all messages that a model sees when it reads this one."""
        return [message.message_key for message in (*self.context, self.message)]

    def history(self) -> Iterator[Message]:
        """Yield this message, then the earlier ones, newest first."""
        turn: Turn | None = self
        while turn:
            yield turn.message
            turn = turn.before


def turns_of(messages: Iterable[Message]) -> dict[str, Turn]:
    """Return each message's turn by message key, in conversation order."""
    turns: dict[str, Turn] = {}
    latest: defaultdict[str, Turn | None] = defaultdict(lambda: None)
    for message in sorted(messages, key=lambda each: (each.conversation_key, each.position, each.message_key)):
        if message.role == "summary":
            turns[message.message_key] = Turn(message, None)
        else:
            before = latest[message.conversation_key]
            spoken = before.message if before and before.message.role == "user" else None
            opening = before.opening if before and before.opening else spoken
            turn = Turn(message, before, opening)
            turns[message.message_key] = latest[message.conversation_key] = turn
    return turns


@per_message
def prose_ranges(text: str) -> Sequence[tuple[int, int]]:
    """Return the offsets of the text that is not code, a log, a quotation or an attachment."""
    cuts = [0, *(offset for match in NOT_PROSE.finditer(text) for offset in match.span()), len(text)]
    return [(start, end) for start, end in zip(cuts[::2], cuts[1::2], strict=True) if LETTERS.search(text, start, end)]


def prose(text: str, until: int | None = None) -> str:
    """Return the text's prose, or the part of it before the offset `until`."""
    stop = len(text) if until is None else until
    ranges = ((start, min(end, stop)) for start, end in prose_ranges(text) if start < stop)
    return "\n".join(text[start:end].strip() for start, end in ranges if LETTERS.search(text, start, end))


def passages_of(turn: Turn) -> Iterator[tuple[int, Passage]]:
    """Yield the passages that the tagger reads, each with its offset in the turn's message."""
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


def excerpt_of(earlier: Message, turn: Turn) -> str:
    """Return a few words of an earlier message: the start of a person's, or the end of the assistant's."""
    if earlier.role == "assistant":
        return last_words(prose(earlier.text), NEAR_WORDS)
    return first_words(prose(earlier.text), OPENING_WORDS if earlier is turn.opening else NEAR_WORDS)


def surroundings(before: str, after: str) -> tuple[str, str]:
    """Return the words before and after a quote. Those before include the text's opening."""
    opening, near = first_words(before, WORDS_AFTER), last_words(before, WORDS_BEFORE)
    return near if near.startswith(opening) else f"{opening} … {near}", first_words(after, WORDS_AFTER)


def first_words(text: str, count: int) -> str:
    pieces = text.split(maxsplit=count)
    spans = word_spans(text[: -len(pieces[-1])] if len(pieces) > count else text)[:count]
    return " ".join(text[: spans[-1][1]].split()) if spans else ""


def last_words(text: str, count: int) -> str:
    pieces = text.rsplit(maxsplit=count)
    text = text[len(pieces[0]) :] if len(pieces) > count else text
    spans = word_spans(text)[-count:]
    return " ".join(text[spans[0][0] :].split()) if spans else ""


def non_english_messages(messages: Iterable[Message]) -> list[Message]:
    """Return the user messages and summaries that the built-in models extract no claims from."""
    return [message for message in messages if message.role != "assistant" and not is_english(prose(message.text))]


def quote_fields(message: Message, start: int, end: int) -> dict[str, Any]:
    """Return the fields of a claim that quotes this range of the message."""
    return {
        "origin": ORIGINS[message.role],
        "message_key": message.message_key,
        "message_hash": _text_hash(message.text),
        "conversation_key": message.conversation_key,
        "position": message.position,
        "quote": message.text[start:end],
        "quote_start": start,
        "quote_end": end,
        "said_at": message.said_at,
        "time_estimated": message.time_estimated,
    }


def frame_of(proposed: Frame, kind: Kind) -> Frame:
    """Return the claim's frame. The cause of a project's fault is an event: it stays true as the project changes."""
    return "event" if (proposed, kind) == ("project", "causal") else proposed


def locate_quote(excerpt: str, text: str) -> tuple[int, int] | None:
    """Return the offsets of the excerpt in the text. Case and punctuation may differ, since a model copied it."""
    words = QUOTE_WORD.findall(excerpt)
    if not words:
        return None
    patterns = (re.escape(excerpt), "(?i:" + r"\W+".join(map(re.escape, words)) + ")")
    return next((match.span() for each in patterns if (match := re.search(rf"(?<!\w){each}(?!\w)", text))), None)


def _context(turn: Turn) -> list[str]:
    excerpts = ((message.role, excerpt_of(message, turn)) for message in turn.context)
    return [f"> {excerpt}" if role == "assistant" else excerpt for role, excerpt in excerpts if excerpt]


def _windows(text: str) -> Iterator[tuple[int, int]]:
    """Yield ranges of at most PASSAGE_WORDS. Each ends at a sentence end if it can, else at a conjunction."""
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
