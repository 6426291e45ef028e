"""Turn a conversation as read into messages fit to store: clean, free of secrets, dated and keyed."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time
from itertools import pairwise

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.evidence import RETELLING, ConversationLink, Role, SourcePart, StoredMessage
from lumen_pipeline.errors import LumenError
from lumen_pipeline.sources.cleaning import Cleaner, clean, normalise
from lumen_pipeline.sources.observations import Observation
from lumen_pipeline.sources.records import GLOBAL_ID, RULES_VERSION, Conversation, Fidelity, Turn
from lumen_pipeline.sources.secrets import remove_secrets, removed_from

OBSERVATION_FORMAT = "observation"
MAX_OBSERVATION_LENGTH = 20_000


OPENING_CHARACTERS = 12


# With no time to go by, the opening must be more than "Good morning".
TELLING_CHARACTERS = 20
UNDATED_TURNS_MARKED = 20
LONGEST_KNOWN_BY_FILE = 1000  # turns: a longer one may be a piece of a table without conversations
TABLES = ("csv", "parquet", "messages")


@dataclass(frozen=True, slots=True)
class PreparedConversation:
    messages: list[StoredMessage]
    """Those that the last reading did not store."""
    links: list[ConversationLink]
    total: int
    progress: SourcePart | None
    secrets: set[str]


@dataclass(frozen=True, slots=True)
class Increment:
    title: str
    texts: list[str]
    """Of all turns, without secrets."""
    new: Sequence[int]
    """The places of the turns to store."""
    progress: SourcePart | None


def key_of(conversation: Conversation) -> str:
    return conversation_key(_cleaned(conversation, Cleaner(reads_automated=True)))


def to_messages(
    conversation: Conversation,
    source_id: str,
    now: datetime,
    known: SourcePart | None = None,
    cleaner: Cleaner | None = None,
    file: str = "",
) -> PreparedConversation | None:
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
    return PreparedConversation(messages, links, total, found.progress, secrets)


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


def kind_of(conversation: Conversation) -> str:
    """Sorts by how much a copy keeps: its format's fidelity, then times, then message ids."""
    first = conversation.turns[0]
    dated = bool(first.said_at or conversation.started_at)
    return f"{conversation.fidelity:d}{dated:d}{bool(first.id):d} {conversation.format}"


def links_of(conversation: Conversation, key: str, file: str = "") -> list[ConversationLink]:
    """The turns must be free of secrets."""
    kind = kind_of(conversation)
    marks = {(content_hash(*mark), side) for *mark, side in _marks(conversation, key, kind)}
    marks |= {(content_hash(*mark), key) for mark in _shared_messages(conversation, file)}
    return [ConversationLink(key, mark, side, f"{kind} {key}") for mark, side in sorted(marks)]


def increment(title: str, turns: Sequence[Turn], known: SourcePart | None, salt: object) -> Increment:
    """`known` says how far the last reading came. Without it, no progress is kept either."""
    # A leaf summary arrives later than the turns around it, so the run that only grows is that of the others.
    run = [place for place, turn in enumerate(turns) if not turn.covers]
    texts = [turn.text for turn in turns]

    def checksum(count: int, secret: Collection[int]) -> str:
        # A hash over a secret could be searched.
        seen = [
            (turn.id, turn.role, turn.speaker, turn.said_at, turn.withdrawn, None if number in secret else turn.text)
            for number, turn in enumerate(turns[place] for place in run[:count])
        ]
        return content_hash(salt, remove_secrets([title]), seen)

    def scrubbed(places: Collection[int]) -> tuple[str, list[str]]:
        filled = [place for place in sorted(places) if texts[place]]
        heading, *found = remove_secrets([title, *(texts[place] for place in filled)])
        changes = dict(zip(filled, found, strict=True))
        return heading, [changes.get(place, text) for place, text in enumerate(texts)]

    new: Sequence[int] = range(len(turns))
    result = None
    if known and 0 < known.turns <= len(run) and known.checksum == checksum(known.turns, {*known.secret_places}):
        old = set(run[: known.turns - 1])
        fresh = [place for place in new if place not in old or turns[place].role == "summary"]
        # A new turn may repeat an old secret, or answer the question before it.
        watched = {*fresh, *(run[number] for number in known.secret_places)}
        filled = [place for place, text in enumerate(texts) if text]
        asking = (before for before, place in pairwise(filled) if place in watched)
        partial = scrubbed({*watched, *asking})
        # A new secret may also stand in an old turn, so it takes a whole pass.
        if all(partial[1][place] == texts[place] for place in fresh):
            new, result = fresh, partial
    heading, safe = result or scrubbed(new)
    if known:
        secret = tuple(number for number, place in enumerate(run) if safe[place] != texts[place])
        known = replace(known, turns=len(run), checksum=checksum(len(run), {*secret}), secret_places=secret)
    return Increment(heading, safe, new, known)


def sanitise(text: str, role: Role, earlier: Sequence[str] = ()) -> str:
    """The words without Lumen's own output or secrets. An `earlier` turn can show that a word is a secret."""
    if len(text) > MAX_OBSERVATION_LENGTH:
        raise LumenError(
            f"the text is over {MAX_OBSERVATION_LENGTH:,} characters: save it as a file, and give that to `lumen run`"
        )
    return remove_secrets([*earlier, clean(text, role)])[-1]


def observation_messages(observation: Observation, cleaner: Cleaner | None = None) -> list[StoredMessage]:
    """Return the observation as a message to store, or no message if cleaning leaves nothing of it."""
    turn = Turn(observation.role, observation.text, observation.message_id, said_at=observation.said_at)
    key = content_hash(OBSERVATION_FORMAT, observation.conversation_id)
    conversation = Conversation(OBSERVATION_FORMAT, [turn], observation.conversation_id, key=key)
    prepared = to_messages(conversation, observation.source_id, observation.said_at, cleaner=cleaner)
    return prepared.messages if prepared else []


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


def _marks(conversation: Conversation, key: str, kind: str) -> Iterator[tuple[str, object, str]]:
    """An id joins any two conversations. Words join only different kinds of copy: people do ask the same twice."""
    for identifier in (conversation.id, conversation.belongs_to):
        if identifier and GLOBAL_ID.search(identifier):
            yield "session", identifier, key
    turns = [turn for turn in conversation.turns if turn.text and not turn.withdrawn]
    entries = [turn for turn in turns if turn.entry_id and turn.role == "user"]
    # An LCM conversation runs over many sessions, any of which may begin at any of its turns.
    for turn in entries if conversation.fidelity is Fidelity.SUMMARISED else entries[:1]:
        yield "entry", (turn.entry_id, _words([turn])), key
    for turn in turns:
        if turn.role == "summary" and turn.id and GLOBAL_ID.search(turn.id):
            yield "summary", turn.id, kind
    turns = [turn for turn in turns if turn.role != "summary"] or turns
    if conversation.first_place or not turns:
        return
    start = turns[0].said_at or conversation.started_at
    opening = _reaching(turns, OPENING_CHARACTERS)
    if start:
        yield "start", (start.replace(second=0, microsecond=0), _words(turns[:opening])), kind
    if opening:
        telling = _reaching(turns, TELLING_CHARACTERS)
        yield "exchange", _words(turns[: telling and telling + 1]), "dated" if start else kind


def _shared_messages(conversation: Conversation, file: str) -> Iterator[tuple[object, ...]]:
    """Conversations that hold one and the same message are one: branches of a chat, or exports that overlap."""
    turns = [turn for turn in conversation.turns if turn.text and not turn.withdrawn]
    if not turns or conversation.format == "notes":
        return
    first, name = turns[0], conversation.id
    if first.id and (GLOBAL_ID.search(first.id) or (conversation.fidelity is Fidelity.ORIGINAL and first.said_at)):
        yield "message", first.id, first.said_at, _words([first])
    if first.id and conversation.fidelity is Fidelity.ORIGINAL and first.said_at and first.said_at.microsecond:
        yield "instant", first.said_at, _words([first])
    is_table = conversation.format in TABLES
    if conversation.fidelity is not Fidelity.CONVERTED or (GLOBAL_ID.search(name) if name else not is_table):
        return
    # Its key rests on how it begins, which a row that is added, changed or left out alters.
    start = first.said_at or conversation.started_at
    if file and len(turns) <= LONGEST_KNOWN_BY_FILE and (is_table or first.role == "summary"):
        yield "file", file, name, start and start.date()
    for place, turn in enumerate(turns):
        if turn.said_at:
            is_telling = not name or turn.said_at.time() != time.min or len(turn.text) >= OPENING_CHARACTERS
        else:
            is_telling = is_table and place < UNDATED_TURNS_MARKED and len(turn.text) >= TELLING_CHARACTERS
        if is_telling and turn.role != "assistant":
            yield "row", name, turn.speaker, turn.said_at, _words([turn])


def _reaching(turns: Sequence[Turn], characters: int) -> int | None:
    """How many turns it takes until the person has said so much."""
    for count, turn in enumerate(turns, 1):
        characters -= len(turn.text) if turn.role != "assistant" else 0
        if characters <= 0:
            return count
    return None


def _words(turns: Sequence[Turn]) -> list[str]:
    """Formats join the blocks of a message in different ways."""
    return [" ".join(turn.text.split()) for turn in turns]
