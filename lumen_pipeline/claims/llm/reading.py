"""Have an LLM read messages for claims. What it answers is raw: `extraction` decides what becomes of it."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pydantic import BaseModel

from lumen_pipeline.claims.context import Turn, turns_of
from lumen_pipeline.claims.imported import locate
from lumen_pipeline.claims.llm.lines import Context, abridged, heading, lead_up, line, openings, pieces
from lumen_pipeline.core.rows.claims import Frame, Kind
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.models.llm.task import Item, Line, Task, read_prompt

TURNS_OF_CONTEXT = 2
PARTS = 3
LETTER = re.compile(r"[^\W_]")


class Proposal(BaseModel):
    quote: str
    statement: str
    project: str
    kind: Kind
    frame: Frame
    changed: bool


class Extraction(BaseModel):
    claims: list[Proposal]
    confirmation: str


def _divide(item: Item) -> list[Item]:
    text = str(item.question["text"])
    parts = [text[start:end] for start, end in pieces(text, max(len(text.encode()) // PARTS, 200))]
    return [replace(item, question={**item.question, "text": part}) for part in parts if len(parts) > 1]


def _join(parts: Sequence[Extraction]) -> Extraction:
    confirmation = next((part.confirmation for part in parts if part.confirmation), "")
    return Extraction(claims=[claim for part in parts for claim in part.claims], confirmation=confirmation)


EXTRACT = Task(
    "extract",
    "extract",
    read_prompt(__package__, "extract"),
    Extraction,
    answer_tokens=15,
    answer_share=0.8,
    activity="Reading messages",
    divide=_divide,
    join=_join,
)
Ask = Callable[[Task[Extraction], Sequence[Item]], Sequence[Extraction | None]]


@dataclass(frozen=True, slots=True)
class Piece:
    """A stretch of a message, and the answer to it if there is one yet."""

    turn: Turn
    start: int
    end: int
    answer: Extraction | None

    def find(self, quote: str) -> tuple[int, int] | None:
        """Where the words stand in the message. Scripts without spaces have no word boundaries to go by."""
        text, quote = self.turn.message.text[self.start : self.end], quote.strip()
        span = locate(quote, text)
        if span is None and LETTER.search(quote) and not quote.isascii() and quote in text:
            span = text.index(quote), text.index(quote) + len(quote)
        return span and (self.start + span[0], self.start + span[1])


def read_messages(conversations: Sequence[Message], wanted: Collection[str], ask: Ask, user: str) -> list[Piece]:
    """All pieces of the wanted messages of people, and of the assistant's answers that the next message confirms."""
    turns, wanted = turns_of(conversations), set(wanted)
    firsts = openings(turns)

    def read(chosen: Sequence[tuple[Turn, Turn | None]]) -> list[Piece]:
        asked = [(turn, *each) for turn, reply in chosen for each in _items(turn, reply, firsts, user)]
        answers = ask(EXTRACT, [item for *_, item in asked])
        return [Piece(turn, start, end, answer) for (turn, start, end, _), answer in zip(asked, answers, strict=True)]

    def answered(turn: Turn) -> Turn | None:
        before = turn.before
        return (
            before if before and before.message.role == "assistant" and before.message.message_key in wanted else None
        )

    people = [turn for key, turn in turns.items() if turn.message.role != "assistant"]
    said = read([(turn, None) for turn in people if turn.message.message_key in wanted or answered(turn)])
    confirmed = {
        before.message.message_key: (before, piece.turn)
        for piece in said
        if (before := answered(piece.turn)) and piece.answer and piece.find(piece.answer.confirmation)
    }
    # While a reply is unread, nobody knows whether it confirms the answer before it.
    unknown = [Piece(before, 0, 0, None) for piece in said if not piece.answer and (before := answered(piece.turn))]
    own = [piece for piece in said if piece.turn.message.message_key in wanted]
    return [*own, *read(list(confirmed.values())), *unknown]


def _items(turn: Turn, reply: Turn | None, firsts: Mapping[str, Message], user: str) -> Iterator[tuple[int, int, Item]]:
    message, opening = turn.message, firsts[turn.message.message_key]
    context: Context = lead_up(turn, user, 1 if reply else TURNS_OF_CONTEXT)
    origins = {message.message_key, opening.message_key, *(key for key, _ in context)}
    extra: Line = {}
    if reply:
        origins.add(reply.message.message_key)
        extra = {"confirmed_with": abridged(reply.message.text)}
    for start, end in pieces(message.text):
        text = message.text[start:end]
        name = message.message_key if end == len(message.text) else f"{message.message_key} {end}"
        if LETTER.search(text):
            question = {**line(message, text, user), **extra}
            yield (
                start,
                end,
                Item(question, tuple(sorted(origins)), heading(opening), context, name, opening.message_key),
            )
        context = ((name, line(message, abridged(text), user)),)
