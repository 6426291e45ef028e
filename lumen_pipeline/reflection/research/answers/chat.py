"""A conversation with the memory. The user's turns become evidence; the replies are Lumen's own and never do."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from uuid import uuid4

from lumen_pipeline.core.times import parse_as_of, utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.llm.session import Llm
from lumen_pipeline.query import Memory
from lumen_pipeline.reflection.research.answers.asking import RECORDS, Answer, Asked, answer
from lumen_pipeline.reflection.research.answers.searching import with_web
from lumen_pipeline.reflection.research.consent import check_web
from lumen_pipeline.sources.messages import observation_messages, sanitise
from lumen_pipeline.sources.observations import Observation, save_observation

SOURCE = "chat"
REMEMBERED_TURNS, TURN_CHARACTERS = 3, 500
FOLLOW_UP = re.compile(
    r"^(?:and|but|what about|how about)\b|\b(?:it|its|that|there|then|he|she|they|him|her|them)\b", re.I
)
QUESTION = re.compile(
    r"[?？]|^\W*(?:who|whom|whose|what|which|when|where|why|how|do|does|did|is|am|are|was|were|have|has|can|could|should"
    r"|would|will|tell|list|show|remind)\b",
    re.IGNORECASE,
)


def ask(
    memory: Memory, llm: Llm, question: str, as_of: str | None = None, deep: bool = False, web: bool | None = None
) -> Answer:
    """One question, which is not stored. `web` forces or forbids a search."""
    check_web(memory.home, web)
    question = sanitise(question, "user")
    today = memory.home.today(parse_as_of(as_of) if as_of else utc_now())
    hits = memory.recall(question, RECORDS, as_of=as_of, deep=deep)
    asked = Asked(question, memory.home.settings().user, today, memory.home.zone())
    found = answer(asked, hits, llm)
    # The web knows only the present.
    return found if as_of and not web else with_web(found, asked, memory.home, llm, web)


@dataclass
class Chat:
    memory: Memory
    llm: Llm
    deep: bool = False
    clock: Callable[[], datetime] = utc_now
    conversation_id: str = field(default_factory=lambda: f"{SOURCE}-{uuid4().hex[:8]}")
    web: bool | None = None
    _typed: list[str] = field(default_factory=list, init=False)
    _turns: list[Observation] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        check_web(self.memory.home, self.web)

    def say(self, words: str) -> Answer | None:
        """Save the turn, and answer it if it asks something."""
        text = sanitise(words, "user", self._typed)
        if not text:
            raise LumenError("that is all Lumen's own output, so it was not saved")
        earlier = self._turns[-REMEMBERED_TURNS:]
        turn = Observation(SOURCE, self.conversation_id, "user", text, self.clock())
        save_observation(self.memory.home, turn)
        self._typed.append(words)
        self._turns.append(turn)
        if not QUESTION.search(text):
            return None
        # "And where does she work?" names its subject only through the turn before.
        sought = f"{earlier[-1].text} {text}" if earlier and FOLLOW_UP.search(text) else text
        asked = Asked(
            text,
            self.memory.home.settings().user,
            self.memory.home.today(turn.said_at),
            self.memory.home.zone(),
            [each.text[:TURN_CHARACTERS] for each in earlier],
            [message.message_key for each in (*earlier, turn) for message in observation_messages(each)],
        )
        found = answer(asked, self.memory.recall(sought, RECORDS, deep=self.deep), self.llm)
        # Earlier turns are never sent, and without them a follow-up means nothing.
        return (
            found if sought != text and not self.web else with_web(found, asked, self.memory.home, self.llm, self.web)
        )
