"""What finding people and finding projects share: the texts that count as evidence, and the entity being built."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from importlib.resources import files
from operator import attrgetter

import pyarrow as pa
import pyarrow.compute as pc

from lumen_pipeline.claims.passages import prose
from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.claims import Claim, VoiceSpan
from lumen_pipeline.core.rows.entities import EntityKind
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.language.dates import MONTHS, WEEKDAYS
from lumen_pipeline.language.detection import is_function_word
from lumen_pipeline.language.words import SMALL_TALK, STOP_WORDS, stem, tokenise
from lumen_pipeline.store.keywords import jargon

VOCABULARY = tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text(encoding="utf-8"))
USER_ID = content_hash("entity", "user", length=12)
CALENDAR = frozenset(name.lower() for name in (*MONTHS, *WEEKDAYS))
NOT_NAMES = STOP_WORDS | SMALL_TALK | CALENDAR | frozenset(VOCABULARY["words"]["origins"].split())
CAPITALISED = re.compile(r"(?<=[a-zà-öø-ÿ,] )[^\W\d_a-z][^\W\d_A-Z]+|\b[^\W\d_a-z][^\W\d_A-Z]+(?=['’]s )")


@dataclass(eq=False, slots=True)
class Candidate:
    """An entity while the evidence and the user's decisions are still being applied."""

    entity_id: str
    kind: EntityKind
    name: str
    names: list[str] = field(default_factory=list)
    """What else it is called."""

    @property
    def all_names(self) -> list[str]:
        """Return its name and then the others, without those that differ only in case."""
        distinct: dict[str, str] = {}
        for name in (self.name, *self.names):
            distinct.setdefault(name.casefold(), name)
        return list(distinct.values())


@dataclass(frozen=True, slots=True)
class Link:
    """The entity that a claim is about, and the name that led to it."""

    entity: Candidate
    name: str
    is_sure: bool = False


@dataclass(eq=False, slots=True)
class Text:
    """A message's own words, or a claim's statement, in which the speaker's possessive is "my"."""

    words: str
    speaker: str
    message: Message
    claim: Claim | None = None

    @property
    def conversation(self) -> str:
        return self.message.conversation_key


class Corpus:
    """The messages and claims in the order said. Every rule takes them in that order, so none depends on loading."""

    def __init__(
        self, messages: Iterable[Message], voices: Iterable[VoiceSpan], claims: Iterable[Claim], user: str
    ) -> None:
        self.user = user
        self.messages = sorted(messages, key=attrgetter("said_at", "conversation_key", "position", "message_key"))
        self.claims = sorted(claims, key=lambda claim: claim.order)
        self.by_key = {message.message_key: message for message in self.messages}
        self.in_first_person = {claim.claim_id: _first_person(claim) for claim in self.claims}
        self.texts = list(self._texts(voices))
        self._capitalised: dict[str, set[str]] = {}

    @cached_property
    def speakers(self) -> list[str]:
        """Return the names under which people speak, the first to speak first."""
        return list(dict.fromkeys(message.voice(self.user) for message in self.messages if message.role == "user"))

    @cached_property
    def said_in(self) -> dict[str, list[Text]]:
        """Return each conversation's own words, without the statements."""
        found = defaultdict(list)
        for text in self.texts:
            if not text.claim:
                found[text.conversation].append(text)
        return found

    def having(self, cue: str) -> dict[Text, int]:
        """Return the texts that match an RE2 pattern in any case, in order, each with its place among all.

        This is many times faster than `re`. A slow pattern is tried only on the texts that have its cue.
        """
        found = pc.indices_nonzero(pc.match_substring_regex(self._words, cue, ignore_case=True))
        return {self.texts[number]: number for number in found.to_pylist()}

    @cached_property
    def _words(self) -> pa.Array:
        return pa.array([text.words for text in self.texts], pa.large_string())

    def is_capitalised(self, word: str, conversation: str) -> bool:
        """Return True if anyone in the conversation writes the word as a name. Many people type no capitals."""
        if conversation not in self._capitalised:
            texts = self._whole_texts[conversation]
            self._capitalised[conversation] = {each.lower() for text in texts for each in CAPITALISED.findall(text)}
        return word.lower() in self._capitalised[conversation]

    @cached_property
    def _whole_texts(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for message in self.messages:
            found[message.conversation_key].append(message.text)
        for claim in self.claims:
            found[claim.conversation_key].append(claim.statement)
        return found

    def _texts(self, voices: Iterable[VoiceSpan]) -> Iterator[Text]:
        borrowed, claims = defaultdict(list), defaultdict(list)
        for span in voices:
            if span.voice in ("material", "invention"):
                borrowed[span.message_key].append(span)
        for claim in self.claims:
            claims[claim.message_key].append(claim)
        for message in self.messages:
            speaker = message.voice(self.user)
            if message.role == "user":
                yield Text(_without(message.text, borrowed.get(message.message_key, ())), speaker, message)
            elif message.role == "summary":
                yield Text(_with_my(prose(message.text), speaker), speaker, message)
            for claim in claims.get(message.message_key, ()):
                yield Text(self.in_first_person[claim.claim_id], claim.speaker, message, claim)


def entity_id_of(*first_called: str) -> str:
    return content_hash("entity", *first_called, length=12)


@lru_cache(maxsize=1 << 17)
def name_key(name: str) -> str:
    """Return what the spellings of one name share: "Kelp Line", "kelp-line" and "KelpLine" have one key."""
    return "".join(tokenise(name))


def is_everyday_word(word: str) -> bool:
    """Return True for a word that names nobody's person or project, whatever its case."""
    word = word.lower()
    return len(word) < 2 or word in NOT_NAMES or is_function_word(word) or stem(word) in jargon()


def _first_person(claim: Claim) -> str:
    """Return the statement with "my" for the speaker's possessive, so that it reads as their messages do."""
    said = _with_my(claim.statement, claim.speaker)
    is_theirs = "their" in said and said.casefold().startswith(claim.speaker.casefold())
    return re.sub(r"\btheir\b", "my", said) if is_theirs else said


def _with_my(text: str, speaker: str) -> str:
    text = text.replace("’", "'")
    return _possessive_of(speaker).sub("my", text) if "'" in text else text


@cache
def _possessive_of(speaker: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{re.escape(speaker)}|the user)'s?(?= )", re.IGNORECASE)


def _without(text: str, spans: Sequence[VoiceSpan]) -> str:
    if not spans:
        return text.replace("’", "'")
    cuts = [0, *(offset for span in sorted(spans, key=lambda s: s.start) for offset in (span.start, span.end)), None]
    return "\n".join(text[start:end] for start, end in zip(cuts[::2], cuts[1::2], strict=True)).replace("’", "'")
