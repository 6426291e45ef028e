"""Turn a conversation as read into messages to store: cleaned, free of secrets, dated, keyed and linked.

Keys depend on the conversation itself, never on its file or on what was imported before it. Links carry hashes, called
marks, by which copies of one conversation find each other whatever their formats and ids.
"""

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
from lumen_pipeline.store.evidence.copies import collapse_whitespace

OBSERVATION_FORMAT = "observation"
MAX_OBSERVATION_LENGTH = 20_000

MIN_OPENING_LENGTH = 12

# With no time to go by, the opening must be more than "Good morning".
MIN_DISTINCTIVE_LENGTH = 20
MAX_UNDATED_TURNS_LINKED = 20
MAX_TURNS_LINKED_BY_FILE = 1000  # turns: a longer one may be a piece of a table without conversations
TABLE_FORMATS = ("csv", "parquet", "messages", "microsoft-copilot", "gemini-takeout")


@dataclass(frozen=True, slots=True)
class PreparedConversation:
    """A conversation that is ready to merge, with the secrets that were removed from it."""

    messages: list[StoredMessage]
    """The messages that the last reading did not store."""
    links: list[ConversationLink]
    total: int
    progress: SourcePart | None
    secrets: set[str]


@dataclass(frozen=True, slots=True)
class _Increment:
    """What is new in a conversation that grows. Only that is searched for secrets and stored."""

    title: str
    texts: list[str]
    """The texts of all turns, without secrets."""
    new: Sequence[int]
    """The indexes of the turns to store."""
    progress: SourcePart | None


def key_of(conversation: Conversation) -> str:
    """Return the key that the conversation will be stored under."""
    return _conversation_key(_cleaned(conversation, Cleaner(reads_automated=True)))


def to_messages(
    conversation: Conversation,
    source_id: str,
    now: datetime,
    known: SourcePart | None = None,
    cleaner: Cleaner | None = None,
    file: str = "",
) -> PreparedConversation | None:
    """Return the conversation ready to merge, or None if nothing was said.

    `known` is how far a growing conversation was read before. `file` is given for messages that are identified by their
    words: notes, and those of converted conversations.
    """
    conversation = _cleaned(conversation, cleaner or Cleaner())
    turns = conversation.turns
    if not any(turn.text for turn in turns):
        return None
    key = _conversation_key(conversation)
    keys = _message_keys(conversation, key)
    title = _clean_label(conversation.title) or ""
    found = _increment(title, turns, known, salt=(RULES_VERSION, key))
    written = [title, *(turn.text for turn in turns)]
    secrets = {each for pair in zip(written, [found.title, *found.texts], strict=True) for each in removed_from(*pair)}
    turns = [
        turn if turn.text == text else replace(turn, text=text) for turn, text in zip(turns, found.texts, strict=True)
    ]
    stored_as = {turn.id: keys[index] for index, turn in enumerate(turns) if turn.text}
    times, offsets = zip(*_fill_times(conversation), strict=True)
    order, occurrences = list(_order(turns, times, conversation.first_index)), list(_occurrences(turns))
    version_at, form = _later(conversation.updated_at, order[-1][0]), f"{_kind_of(conversation)} {key}"
    project = _clean_project(conversation.project)
    messages = [
        StoredMessage(
            message_key=keys[index],
            conversation_key=key,
            conversation_id=conversation.id or key,
            message_id=turn.id or keys[index],
            source_id=source_id,
            position=index,
            role=turn.role,
            speaker=turn.speaker,
            said_at=times[index] or datetime.combine(now.date(), time.min),
            time_estimated=times[index] is None,
            utc_offset=offsets[index],
            text="" if turn.withdrawn else turn.text,
            title=found.title or None,
            project=project,
            covers=tuple(stored_as[covered] for covered in turn.covers if covered in stored_as),
            version_at=_later(version_at, turn.edited_at),
            order_at=order[index][0],
            order_index=order[index][1],
            rules_version=RULES_VERSION,
            withdrawn=turn.withdrawn,
            form=form,
            occurrence=occurrences[index],
            ordinal=turn.ordinal,
            rewinds=turn.rewinds,
            files=(file,) if file and not turn.withdrawn else (),
            has_edit_time=bool(conversation.updated_at or turn.edited_at),
        )
        for index in found.new
        # Blank turns are dropped only now: they keep their index, so an export that blanks one shifts no key.
        if (turn := turns[index]).text
    ]
    total = sum(bool(turn.text) and not turn.withdrawn for turn in turns)
    links = _links_of(replace(conversation, turns=turns), key, file)
    return PreparedConversation(messages, links, total, found.progress, secrets)


def sanitise(text: str, role: Role, earlier: Sequence[str] = ()) -> str:
    """Return an observation's text without Lumen's own output or secrets, which `earlier` turns may reveal."""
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


def _conversation_key(conversation: Conversation) -> str:
    """Return a key that a later export of the same conversation shares.

    An id such as "1" is unique only in its file, so it is hashed with the starting time. A bare date or no time is too
    weak, and then the opening words are added.
    """
    if conversation.key:
        return _key_prefix(conversation) + conversation.key
    if conversation.id and GLOBAL_ID.search(conversation.id):
        return content_hash("conversation", conversation.id)
    start = conversation.started_at or conversation.turns[0].said_at
    exact = conversation.id and start and start.time() != time.min
    moment = start.replace(microsecond=0) if start else None
    return content_hash("conversation", conversation.id, moment, None if exact else _opening(conversation.turns))


def _message_keys(conversation: Conversation, key: str) -> list[str]:
    """Return a key for each turn: from its id, else its time, else its position, so that edits keep it."""
    seen: Counter[tuple[object, ...]] = Counter()
    keys = []
    for turn in conversation.turns:
        identity: tuple[object, ...]
        if turn.id:
            identity = (turn.id,)
        elif turn.said_at or conversation.id:
            identity = (turn.role, turn.said_at and turn.said_at.replace(microsecond=0))
        else:
            # Two anonymous chats can open alike. Keyed by position, one would overwrite the other.
            identity = (turn.role, remove_secrets([turn.text])[0])
        seen[identity] += 1
        keys.append(_key_prefix(conversation) + content_hash("message", key, identity, seen[identity]))
    return keys


def _kind_of(conversation: Conversation) -> str:
    """Return a label that sorts by how much a copy keeps: its format's fidelity, then times, then message ids."""
    first = conversation.turns[0]
    dated = bool(first.said_at or conversation.started_at)
    return f"{conversation.fidelity:d}{dated:d}{bool(first.id):d} {conversation.format}"


def _links_of(conversation: Conversation, key: str, file: str = "") -> list[ConversationLink]:
    """Return the links that join the conversation to its copies. The turns must be free of secrets."""
    kind = _kind_of(conversation)
    marks = {(content_hash(*mark), side) for *mark, side in _copy_marks(conversation, key, kind)}
    marks |= {(content_hash(*mark), key) for mark in _overlap_marks(conversation, file)}
    return [ConversationLink(key, mark, side, f"{kind} {key}") for mark, side in sorted(marks)]


def _increment(title: str, turns: Sequence[Turn], known: SourcePart | None, salt: object) -> _Increment:
    """Remove the secrets, and find the turns that are new since `known`. Without it, no progress is kept."""
    # A leaf summary arrives later than the turns around it, so only the other turns are append-only.
    appended = [index for index, turn in enumerate(turns) if not turn.covers]
    texts = [turn.text for turn in turns]

    def checksum(count: int, secret: Collection[int]) -> str:
        # A hash over a secret could be searched.
        seen = [
            (turn.id, turn.role, turn.speaker, turn.said_at, turn.withdrawn, None if number in secret else turn.text)
            for number, turn in enumerate(turns[index] for index in appended[:count])
        ]
        rewinds = [index for index in appended[:count] if turns[index].rewinds]
        return content_hash(salt, remove_secrets([title]), seen, rewinds)

    def redacted(indexes: Collection[int]) -> tuple[str, list[str]]:
        filled = [index for index in sorted(indexes) if texts[index]]
        heading, *found = remove_secrets([title, *(texts[index] for index in filled)])
        changes = dict(zip(filled, found, strict=True))
        return heading, [changes.get(index, text) for index, text in enumerate(texts)]

    new: Sequence[int] = range(len(turns))
    result = None
    if known and 0 < known.turns <= len(appended) and known.checksum == checksum(known.turns, {*known.secret_places}):
        old = set(appended[: known.turns - 1])
        fresh = [index for index in new if index not in old or turns[index].role == "summary"]
        # A new turn may repeat an old secret, or answer the question before it.
        watched = {*fresh, *(appended[number] for number in known.secret_places)}
        filled = [index for index, text in enumerate(texts) if text]
        asking = (before for before, index in pairwise(filled) if index in watched)
        partial = redacted({*watched, *asking})
        # A new secret may also stand in an old turn, so it takes a whole pass.
        if all(partial[1][index] == texts[index] for index in fresh):
            new, result = fresh, partial
    heading, safe = result or redacted(new)
    if known:
        secret = tuple(number for number, index in enumerate(appended) if safe[index] != texts[index])
        known = replace(known, turns=len(appended), checksum=checksum(len(appended), {*secret}), secret_places=secret)
    return _Increment(heading, safe, new, known)


def _cleaned(conversation: Conversation, cleaner: Cleaner) -> Conversation:
    """Clean the turns, and drop those repeated with the same id. Without ids, people do say "yes" twice."""
    cleaned = map(_with_clean_labels, cleaner.turns(conversation))
    turns = list({turn if turn.id else index: turn for index, turn in enumerate(cleaned)}.values())
    return replace(conversation, turns=turns, id=_clean_label(conversation.id))


def _with_clean_labels(turn: Turn) -> Turn:
    name, speaker = _clean_label(turn.id), _clean_label(turn.speaker)
    return turn if (name, speaker) == (turn.id, turn.speaker) else replace(turn, id=name, speaker=speaker)


def _order(
    turns: Sequence[Turn], times: Sequence[datetime | None], index: int
) -> Iterator[tuple[datetime | None, int]]:
    """Yield each turn's sort key. A leaf summary takes no index, so its arrival does not move later turns."""
    latest = None
    for turn, moment in zip(turns, times, strict=True):
        if not turn.covers:
            latest, index = _later(latest, moment), index + 1
        yield latest, index - 1


def _occurrences(turns: Sequence[Turn]) -> Iterator[int]:
    """Yield for each turn how many earlier ones have the same role and text."""
    seen: Counter[tuple[str, str]] = Counter()
    for turn in turns:
        yield seen[turn.role, turn.text]
        seen[turn.role, turn.text] += 1


def _fill_times(conversation: Conversation) -> Iterator[tuple[datetime | None, int | None]]:
    """Yield each turn's time and offset: its own, else the previous, the next or the conversation's."""
    fallback = (conversation.started_at or conversation.updated_at, conversation.utc_offset)
    last = next(((turn.said_at, turn.utc_offset) for turn in conversation.turns if turn.said_at), fallback)
    for turn in conversation.turns:
        last = (turn.said_at, turn.utc_offset) if turn.said_at else last
        yield last


def _later(one: datetime | None, other: datetime | None) -> datetime | None:
    return max(one, other) if one and other else one or other


def _clean_label(label: str | None) -> str | None:
    return (normalise(label).strip() or None) if label else None


def _clean_project(project: str | None) -> str | None:
    """Return the project's name, or None if it holds a secret."""
    name = _clean_label(project)
    return name if name and remove_secrets([name]) == [name] else None


def _key_prefix(conversation: Conversation) -> str:
    return RETELLING if conversation.fidelity is Fidelity.RETOLD else ""


def _opening(turns: Sequence[Turn]) -> list[str]:
    """Return the first words that are more than a greeting, without secrets, which a hash could give away."""
    opening = []
    for turn in [turn for turn in turns if turn.role != "assistant"] or turns:
        opening += remove_secrets([turn.text])
        if len(opening[-1]) >= MIN_OPENING_LENGTH:
            break
    return opening


def _copy_marks(conversation: Conversation, key: str, kind: str) -> Iterator[tuple[str, object, str]]:
    """Yield the marks that copies share, each with its side.

    An id joins any two conversations. Words join only different kinds of copy, since people do ask the same twice.
    """
    for identifier in (conversation.id, conversation.belongs_to):
        if identifier and GLOBAL_ID.search(identifier):
            yield "session", identifier, key
    turns = [turn for turn in conversation.turns if turn.text and not turn.withdrawn]
    entries = [turn for turn in turns if turn.entry_id and turn.role == "user"]
    # An LCM conversation runs over many sessions, any of which may begin at any of its turns.
    for turn in entries if conversation.fidelity is Fidelity.SUMMARISED else entries[:1]:
        yield "entry", (turn.entry_id, _texts_of([turn])), key
    for turn in turns:
        if turn.role == "summary" and turn.id and GLOBAL_ID.search(turn.id):
            yield "summary", turn.id, kind
    turns = [turn for turn in turns if turn.role != "summary"] or turns
    if conversation.first_index or not turns:
        return
    start = turns[0].said_at or conversation.started_at
    opening = _turns_to_reach(turns, MIN_OPENING_LENGTH)
    if start:
        yield "start", (start.replace(second=0, microsecond=0), _texts_of(turns[:opening])), kind
    if opening:
        distinctive = _turns_to_reach(turns, MIN_DISTINCTIVE_LENGTH)
        yield "exchange", _texts_of(turns[: distinctive and distinctive + 1]), "dated" if start else kind


def _overlap_marks(conversation: Conversation, file: str) -> Iterator[tuple[object, ...]]:
    """Yield marks for single messages, which join branches of a chat and exports that overlap."""
    turns = [turn for turn in conversation.turns if turn.text and not turn.withdrawn]
    if not turns or conversation.format == "notes":
        return
    first, name = turns[0], conversation.id
    if first.id and (GLOBAL_ID.search(first.id) or (conversation.fidelity is Fidelity.ORIGINAL and first.said_at)):
        yield "message", first.id, first.said_at, _texts_of([first])
    if first.id and conversation.fidelity is Fidelity.ORIGINAL and first.said_at and first.said_at.microsecond:
        yield "instant", first.said_at, _texts_of([first])
    is_table = conversation.format in TABLE_FORMATS
    if conversation.fidelity is not Fidelity.CONVERTED or (GLOBAL_ID.search(name) if name else not is_table):
        return
    # Its key rests on how it begins, which a row that is added, changed or left out alters.
    start = first.said_at or conversation.started_at
    if file and len(turns) <= MAX_TURNS_LINKED_BY_FILE and (is_table or first.role == "summary"):
        yield "file", file, name, start and start.date()
    for index, turn in enumerate(turns):
        if turn.said_at:
            is_distinctive = not name or turn.said_at.time() != time.min or len(turn.text) >= MIN_OPENING_LENGTH
        else:
            is_distinctive = is_table and index < MAX_UNDATED_TURNS_LINKED and len(turn.text) >= MIN_DISTINCTIVE_LENGTH
        if is_distinctive and turn.role != "assistant":
            yield "row", name, turn.speaker, turn.said_at, _texts_of([turn])


def _turns_to_reach(turns: Sequence[Turn], characters: int) -> int | None:
    """Return how many turns it takes until the person has written this many characters."""
    for count, turn in enumerate(turns, 1):
        characters -= len(turn.text) if turn.role != "assistant" else 0
        if characters <= 0:
            return count
    return None


def _texts_of(turns: Sequence[Turn]) -> list[str]:
    return [collapse_whitespace(turn.text) for turn in turns]
