"""Turn a conversation as read into messages fit to store: clean, free of secrets, dated and keyed."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, time
from itertools import accumulate

from lumen_pipeline.rows.evidence import StoredMessage
from lumen_pipeline.sources.cleaning import clean, normalise
from lumen_pipeline.sources.keys import conversation_key, message_keys
from lumen_pipeline.sources.records import Conversation, Turn
from lumen_pipeline.sources.secrets import remove_secrets

# Raise this when readers, cleaning or secret removal change: sources are then read again, and the new text wins.
RULES_VERSION = 1


def to_messages(conversation: Conversation, source_id: str, now: datetime) -> list[StoredMessage]:
    turns = _cleaned(conversation.turns)
    if not any(turn.text for turn in turns):
        return []
    conversation = replace(conversation, turns=turns, id=_tidy(conversation.id))
    key = conversation_key(conversation)
    keys = message_keys(conversation, key)
    # Blank turns are dropped only now: they hold their place, so an export that blanks one shifts no key.
    kept = [place for place, turn in enumerate(turns) if turn.text]
    key_of = {turns[place].id: keys[place] for place in kept}
    title, *texts = remove_secrets([_tidy(conversation.title) or "", *(turns[place].text for place in kept)])
    times = _fill_times(turns, conversation.started_at or conversation.updated_at)
    order = list(accumulate(times, _later))
    version_at = _later(conversation.updated_at, order[-1])
    return [
        StoredMessage(
            message_key=keys[place],
            conversation_key=key,
            conversation_id=conversation.id or key,
            message_id=turns[place].id or keys[place],
            source_id=source_id,
            position=position,
            role=turns[place].role,
            speaker=turns[place].speaker,
            said_at=times[place] or datetime.combine(now.date(), time.min),
            time_estimated=times[place] is None,
            text=text,
            title=title or None,
            covers=tuple(key_of[covered] for covered in turns[place].covers if covered in key_of),
            version_at=_later(version_at, turns[place].edited_at),
            order_at=order[place],
            order_index=place,
            rules_version=RULES_VERSION,
        )
        for position, (place, text) in enumerate(zip(kept, texts, strict=True))
    ]


def _cleaned(turns: Sequence[Turn]) -> list[Turn]:
    """A turn that is repeated with its id is one turn. Without an id it is two: people do say "yes" twice."""
    cleaned = (replace(t, text=clean(t.text, t.role), id=_tidy(t.id), speaker=_tidy(t.speaker)) for t in turns)
    return list({turn if turn.id else place: turn for place, turn in enumerate(cleaned)}.values())


def _fill_times(turns: Sequence[Turn], fallback: datetime | None) -> list[datetime | None]:
    """A turn without a time takes the previous one's, else the next one's, else the conversation's."""
    last = next((turn.said_at for turn in turns if turn.said_at), fallback)
    times = []
    for turn in turns:
        last = turn.said_at or last
        times.append(last)
    return times


def _later(one: datetime | None, other: datetime | None) -> datetime | None:
    return max(one, other) if one and other else one or other


def _tidy(label: str | None) -> str | None:
    return (normalise(label).strip() or None) if label else None
