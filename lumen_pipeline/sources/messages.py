"""Turn a conversation as read into messages fit to store: clean, free of secrets, dated and keyed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time

from lumen_pipeline.core.rows.evidence import ConversationLink, SourcePart, StoredMessage
from lumen_pipeline.sources.cleaning import Cleaner, normalise
from lumen_pipeline.sources.increments import increment
from lumen_pipeline.sources.keys import conversation_key, message_keys
from lumen_pipeline.sources.marks import kind_of, links_of
from lumen_pipeline.sources.records import Conversation, Turn
from lumen_pipeline.sources.secrets import removed_from
from lumen_pipeline.sources.version import RULES_VERSION


@dataclass(frozen=True, slots=True)
class Prepared:
    messages: list[StoredMessage]
    """Those that the last reading did not store."""
    links: list[ConversationLink]
    total: int
    progress: SourcePart | None
    secrets: set[str]


def key_of(conversation: Conversation) -> str:
    return conversation_key(_cleaned(conversation, Cleaner(reads_automated=True)))


def to_messages(
    conversation: Conversation,
    source_id: str,
    now: datetime,
    known: SourcePart | None = None,
    cleaner: Cleaner | None = None,
    file: str = "",
) -> Prepared | None:
    """None if nothing was said. `known` is how far a conversation that grows was read before.

    `file` is given for the messages that are known by their words: notes, and those of converted conversations.
    """
    conversation = _cleaned(conversation, cleaner or Cleaner())
    turns = conversation.turns
    if not any(turn.text for turn in turns):
        return None
    key = conversation_key(conversation)
    keys = message_keys(conversation, key)
    found = increment(_tidy(conversation.title) or "", turns, known, salt=(RULES_VERSION, key))
    written = [_tidy(conversation.title) or "", *(turn.text for turn in turns)]
    secrets = {each for pair in zip(written, [found.title, *found.texts], strict=True) for each in removed_from(*pair)}
    turns = [
        turn if turn.text == text else replace(turn, text=text) for turn, text in zip(turns, found.texts, strict=True)
    ]
    stored_as = {turn.id: keys[place] for place, turn in enumerate(turns) if turn.text}
    times, offsets = zip(*_fill_times(conversation), strict=True)
    order, occurrences = list(_order(turns, times, conversation.first_place)), list(_occurrences(turns))
    version_at, form = _later(conversation.updated_at, order[-1][0]), f"{kind_of(conversation)} {key}"
    messages = [
        StoredMessage(
            message_key=keys[place],
            conversation_key=key,
            conversation_id=conversation.id or key,
            message_id=turn.id or keys[place],
            source_id=source_id,
            position=place,
            role=turn.role,
            speaker=turn.speaker,
            said_at=times[place] or datetime.combine(now.date(), time.min),
            time_estimated=times[place] is None,
            utc_offset=offsets[place],
            text="" if turn.withdrawn else turn.text,
            title=found.title or None,
            covers=tuple(stored_as[covered] for covered in turn.covers if covered in stored_as),
            version_at=_later(version_at, turn.edited_at),
            order_at=order[place][0],
            order_index=order[place][1],
            rules_version=RULES_VERSION,
            withdrawn=turn.withdrawn,
            form=form,
            occurrence=occurrences[place],
            ordinal=turn.ordinal,
            rewinds=turn.rewinds,
            files=(file,) if file and not turn.withdrawn else (),
            has_edit_time=bool(conversation.updated_at or turn.edited_at),
        )
        for place in found.new
        # Blank turns are dropped only now: they hold their place, so an export that blanks one shifts no key.
        if (turn := turns[place]).text
    ]
    total = sum(bool(turn.text) and not turn.withdrawn for turn in turns)
    links = links_of(replace(conversation, turns=turns), key, file)
    return Prepared(messages, links, total, found.progress, secrets)


def _cleaned(conversation: Conversation, cleaner: Cleaner) -> Conversation:
    """A turn that is repeated with its id is one turn. Without an id it is two: people do say "yes" twice."""
    cleaned = (replace(t, id=_tidy(t.id), speaker=_tidy(t.speaker)) for t in cleaner.turns(conversation))
    turns = list({turn if turn.id else place: turn for place, turn in enumerate(cleaned)}.values())
    return replace(conversation, turns=turns, id=_tidy(conversation.id))


def _order(
    turns: Sequence[Turn], times: Sequence[datetime | None], index: int
) -> Iterator[tuple[datetime | None, int]]:
    """A leaf summary takes no place of its own, so the turns after it stay as they were stored before it came."""
    latest = None
    for turn, moment in zip(turns, times, strict=True):
        if not turn.covers:
            latest, index = _later(latest, moment), index + 1
        yield latest, index - 1


def _occurrences(turns: Sequence[Turn]) -> Iterator[int]:
    seen: Counter[tuple[str, str]] = Counter()
    for turn in turns:
        yield seen[turn.role, turn.text]
        seen[turn.role, turn.text] += 1


def _fill_times(conversation: Conversation) -> Iterator[tuple[datetime | None, int | None]]:
    """A turn without a time takes the previous one's, else the next one's, else the conversation's."""
    fallback = (conversation.started_at or conversation.updated_at, conversation.utc_offset)
    last = next(((turn.said_at, turn.utc_offset) for turn in conversation.turns if turn.said_at), fallback)
    for turn in conversation.turns:
        last = (turn.said_at, turn.utc_offset) if turn.said_at else last
        yield last


def _later(one: datetime | None, other: datetime | None) -> datetime | None:
    return max(one, other) if one and other else one or other


def _tidy(label: str | None) -> str | None:
    return (normalise(label).strip() or None) if label else None
