"""Keys that depend on a conversation itself, never on its file or on what was imported before it."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import time

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.evidence import RETELLING
from lumen_pipeline.sources.records import Conversation, Fidelity, Turn
from lumen_pipeline.sources.secrets import remove_secrets

GLOBAL_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=\d{0,31}[a-f])[0-9a-f]{16}", re.IGNORECASE)
OPENING_CHARACTERS = 12


def conversation_key(conversation: Conversation) -> str:
    """An id such as "1" is unique only in its file, so it is joined by something that a later export keeps.

    That is the starting time where it is exact. A bare date or no time is too weak, and the opening words are added.
    """
    if conversation.key:
        return _prefix(conversation) + conversation.key
    if conversation.id and GLOBAL_ID.search(conversation.id):
        return content_hash("conversation", conversation.id)
    start = conversation.started_at or conversation.turns[0].said_at
    exact = conversation.id and start and start.time() != time.min
    moment = start.replace(microsecond=0) if start else None
    return content_hash("conversation", conversation.id, moment, None if exact else _opening(conversation.turns))


def message_keys(conversation: Conversation, key: str) -> list[str]:
    """Without an id, a message is known by its time, else by its place, so that an edit still replaces it."""
    seen: Counter[tuple[object, ...]] = Counter()
    keys = []
    for turn in conversation.turns:
        identity: tuple[object, ...]
        if turn.id:
            identity = (turn.id,)
        elif turn.said_at or conversation.id:
            identity = (turn.role, turn.said_at and turn.said_at.replace(microsecond=0))
        else:
            # Two anonymous chats can open alike. By place, one would overwrite the other.
            identity = (turn.role, remove_secrets([turn.text])[0])
        seen[identity] += 1
        keys.append(_prefix(conversation) + content_hash("message", key, identity, seen[identity]))
    return keys


def _prefix(conversation: Conversation) -> str:
    return RETELLING if conversation.fidelity is Fidelity.RETOLD else ""


def _opening(turns: Sequence[Turn]) -> list[str]:
    """The first words that are more than a greeting. A hash over a secret could be searched, so secrets go first."""
    opening = []
    for turn in [turn for turn in turns if turn.role != "assistant"] or turns:
        opening += remove_secrets([turn.text])
        if len(opening[-1]) >= OPENING_CHARACTERS:
            break
    return opening
