"""Make new conversations of labelled ones: other ways of typing, and other voices around the same words."""

import random
import re
from collections.abc import Sequence
from dataclasses import replace

from lumen_pipeline.claims.statements import NEEDS_CONTEXT
from training.markup import DATA, Conversation, Turn, parse_conversation

SLOT = "{text}"
PLAIN = re.compile(r"(?:I|I'm|I've|(?:My \w+|\w+) and I) [^.]{6,60}|My [^.]{3,25} (?:is|has|was) [^.]{3,35}")
TITLES = ("", "", "", "About me", "Update", "Notes", "Chat")
MOST_MIXED = 250  # characters


def retyped(conversation: Conversation) -> Conversation:
    """Return a copy, sometimes without its title, its capitals or its punctuation. Offsets stay as they are."""
    draw = random.random()

    def retype(turn: Turn) -> Turn:
        if turn.role != "user" or draw > 0.15:
            return turn
        text = "".join(letter.lower() if len(letter.lower()) == 1 else letter for letter in turn.text)
        return replace(turn, text=re.sub(r"[.,;!?](?=\s)", " ", text) if draw < 0.04 else text)

    untitled = random.random() < 0.35 and not conversation.title_name
    return replace(conversation, title="" if untitled else conversation.title, turns=[*map(retype, conversation.turns)])


def handed_over(texts: Sequence[str], count: int) -> list[Conversation]:
    """Put people's true words in frames where someone else pastes or acts them, so that only the frame differs."""
    frames = re.split(r"^@ ", (DATA / "frames.txt").read_text(encoding="utf-8"), flags=re.MULTILINE)[1:]
    return [
        parse_conversation(re.sub(re.escape(SLOT), lambda _: random.choice(texts), random.choice(frames)))
        for _ in range(count)
    ]


def told_plainly(turns: Sequence[Turn], count: int) -> list[Conversation]:
    """Make messages of a few plain facts each. Otherwise only language exercises would look so bare."""
    sentences = [
        Turn("user", f"{quote}.", spans=[replace(span, start=0, end=len(quote))], voices=[(0, "own")])
        for turn in turns
        for span in turn.spans
        if turn.role == "user" and span.statement and not span.is_minor
        if PLAIN.fullmatch(quote := _capitalised(turn.text[span.start : span.end])) and not NEEDS_CONTEXT.search(quote)
    ]
    messages = (_joined(random.sample(sentences, random.randint(1, 3))) for _ in range(count))
    return [Conversation(random.choice(TITLES), [message]) for message in messages]


def _capitalised(quote: str) -> str:
    return re.sub(r"^.|\bi\b", lambda match: match[0].upper(), quote)


def mixed(
    own: Sequence[Turn], real: Sequence[Conversation], count: int, longest: int = MOST_MIXED
) -> list[Conversation]:
    """Put invented facts before, after and between real people's tasks and questions, or on a later turn."""
    turns = [turn for conversation in real for turn in conversation.turns]
    answers = [turn for turn in turns if turn.role == "assistant"]
    tasks = [
        turn
        for turn in turns
        if turn.voices
        and not turn.spans
        and len(turn.text) < longest
        and {voice for _, voice in turn.voices} <= {"task", "question"}
    ]
    made = []
    for fact in random.choices(own, k=count):
        first, second = random.sample(tasks, 2)
        later = [replace(first, is_marked=False), random.choice(answers), fact]
        orders = ([fact, first], [first, fact], [first, fact, second])
        made.append(Conversation("", later if random.random() < 0.35 else [_joined(random.choice(orders))]))
    return made


def _joined(turns: Sequence[Turn]) -> Turn:
    whole = Turn("user")
    for turn in turns:
        shift = len(whole.text)
        whole.text += turn.text + random.choice([" ", "\n", "\n\n"] if turn.text[-1] in ".?!" else [". ", "\n"])
        whole.voices += [(start + shift, voice) for start, voice in turn.voices]
        whole.spans += [replace(span, start=span.start + shift, end=span.end + shift) for span in turn.spans]
        whole.names += [(start + shift, end + shift) for start, end in turn.names]
    return whole
