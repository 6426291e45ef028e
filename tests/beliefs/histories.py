"""Small histories, written as what was said, for the tests of the engine and the store."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any

from lumen_pipeline.beliefs.frames import load_frames
from lumen_pipeline.beliefs.model import FrameDefinition
from lumen_pipeline.beliefs.replay import Replay, replay
from lumen_pipeline.core.rows.claims import (
    Claim,
    Conflict,
    ConflictKind,
    Grouping,
    Verdict,
    Verification,
    Voice,
    VoiceSpan,
)
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.rows.topics import Topic
from lumen_pipeline.store.publish import StoreContents


def day(number: float) -> datetime:
    return datetime(2026, 1, 1, 12) + timedelta(days=number)


@dataclass
class History:
    frames: dict[str, FrameDefinition] = field(default_factory=load_frames)
    messages: list[Message] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    verifications: list[Verification] = field(default_factory=list)
    conflicts: list[Conflict] = field(default_factory=list)
    topics: dict[str, str] = field(default_factory=dict)
    voices: list[VoiceSpan] = field(default_factory=list)

    def say(
        self,
        words: str,
        on: float,
        *,
        chat: str | None = None,
        topic: str | None = None,
        verdict: Verdict = "verified",
        certainty: float | None = 0.75,
        orphaned: bool = False,
        against: dict[ConflictKind, Claim] | None = None,
        **changes: Any,
    ) -> Claim:
        """Add a message with one claim. Equal words share a group. Without `chat`, it is a new conversation."""
        position = len(self.claims)
        key, chat = f"m{position}", chat or f"c{position}"
        message = Message(key, chat, chat, key, "s", position, "user", None, day(on), False, f"🙂 {words}")
        self.messages.append(replace(message, orphaned=orphaned))
        plain = Claim(
            claim_id=f"k{position}",
            subject="Dana",
            statement=words,
            kind="factual",
            origin="stated",
            frame="situation",
            speaker="Dana",
            message_key=key,
            message_hash="",
            conversation_key=chat,
            position=position,
            quote=words,
            quote_start=2,
            quote_end=2 + len(words),
            said_at=day(on),
            time_estimated=False,
        )
        claim = replace(plain, **changes)
        self.claims.append(claim)
        self.verifications.append(Verification(claim.claim_id, verdict, None, 1.0, certainty))
        self.conflicts += [Conflict(old.claim_id, claim.claim_id, kind, 1.0) for kind, old in (against or {}).items()]
        if topic:
            self.topics[key] = topic
        return claim

    def mark(self, words: str, voice: Voice) -> None:
        """Give these words a voice in every message that holds them."""
        for message in self.messages:
            if (start := message.text.find(words)) >= 0:
                self.voices.append(VoiceSpan(message.message_key, message.said_at, start, start + len(words), voice))

    @property
    def groupings(self) -> list[Grouping]:
        return [Grouping(claim.claim_id, claim.statement) for claim in self.claims]

    def replay(self, clock: datetime, said_by: datetime = datetime.max) -> Replay:
        claims = [claim for claim in self.claims if claim.said_at <= said_by]
        orphaned = {message.message_key for message in self.messages if message.orphaned}
        rows = (claims, self.groupings, self.verifications, self.conflicts)
        return replay(*rows, self.frames, self.topics, clock, orphaned)

    def contents(self, clock: datetime) -> StoreContents:
        result = self.replay(clock)
        return StoreContents(
            user="Dana",
            messages=self.messages,
            voices=self.voices,
            topics=[Topic(topic, f"About {topic}", topic) for topic in sorted(set(self.topics.values()))],
            claims=self.claims,
            groupings=self.groupings,
            verifications=self.verifications,
            conflicts=self.conflicts,
            beliefs=result.beliefs,
            supports=result.supports,
            contradictions=result.contradictions,
            history=result.history,
        )


def moves() -> History:
    """Boston, Denver and Boston again; a plan; an allergy said twice; and one claim that was refused."""
    history = History()
    boston = history.say("Boston", 0, topic="home")
    denver = history.say("Denver", 100, topic="home", against={"update": boston})
    history.say("Boston", 200, topic="home", against={"update": denver})
    history.say("Marathon", 190, frame="plan", subject="Sam")
    history.say("Peanuts", 10, frame="permanent", topic="food")
    history.say("Peanuts", 20, frame="permanent", topic="food", certainty=0.95)
    history.say("Invented", 30, verdict="unsupported")
    return history
