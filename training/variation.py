"""Make new conversations of labelled ones: other ways of typing, and other voices around the same words."""

import random
import re
from collections.abc import Sequence
from dataclasses import replace

from training.markup import DATA, Conversation, Turn, parse_conversation

SLOT = "{text}"
MOST_MIXED = 350  # characters


def retyped(conversation: Conversation) -> Conversation:
    """Sometimes without its title, its capitals or its punctuation. Offsets stay as they are."""
    draw = random.random()

    def retype(turn: Turn) -> Turn:
        if turn.role != "user" or draw > 0.15:
            return turn
        text = "".join(letter.lower() if len(letter.lower()) == 1 else letter for letter in turn.text)
        return replace(turn, text=re.sub(r"[.,;!?](?=\s)", " ", text) if draw < 0.04 else text)

    untitled = random.random() < 0.35 and not conversation.title_name
    return replace(conversation, title="" if untitled else conversation.title, turns=[*map(retype, conversation.turns)])


def handed_over(texts: Sequence[str], count: int) -> list[Conversation]:
    """People's true words about themselves, pasted or acted by someone else, so that only the frame tells."""
    frames = re.split(r"^@ ", (DATA / "frames.txt").read_text(encoding="utf-8"), flags=re.MULTILINE)[1:]
    return [
        parse_conversation(re.sub(re.escape(SLOT), lambda _: random.choice(texts), random.choice(frames)))
        for _ in range(count)
    ]


def mixed(own: Sequence[Turn], real: Sequence[Turn], count: int) -> list[Conversation]:
    """Invented facts before, or a turn after, real people's tasks and questions."""
    others = [
        turn
        for turn in real
        if not turn.spans
        and len(turn.text) < MOST_MIXED
        and {"invention", "own"}.isdisjoint(dict(turn.voices).values())
    ]
    made = []
    for first, second in zip(random.choices(own, k=count), random.choices(others, k=count), strict=True):
        shift = len(first.text) + 1
        voices = [*first.voices, *((start + shift, voice) for start, voice in second.voices)]
        joined = replace(first, text=f"{first.text}\n{second.text}", voices=voices)
        made.append(Conversation("", random.choice([[joined], [replace(second, is_marked=False), first]])))
    return made
