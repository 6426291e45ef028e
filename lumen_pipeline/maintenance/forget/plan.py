"""Make the tombstone for a request, and the preview of what it would remove. Nothing is removed here."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any
from uuid import uuid4

from lumen_pipeline.core.rows.evidence import Message, StoredMessage
from lumen_pipeline.core.rows.imported import ImportedClaim
from lumen_pipeline.language.dates import MONTHS
from lumen_pipeline.language.words import SMALL_TALK, STOP_WORDS, word_classes
from lumen_pipeline.maintenance.forget.removal import Removal, affected_note_lines, find_removal, stored_messages
from lumen_pipeline.maintenance.forget.targets import Request, Targets, find_targets, published_claims
from lumen_pipeline.store.evidence.imported import KINDS, ImportedRepository
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.keywords import (
    SHORT_MARK,
    UNSPACED_WORD,
    KeywordMatcher,
    Mark,
    hash_word,
    key_words,
    search_words,
    sentences,
)
from lumen_pipeline.store.tombstone_filter import copy_keys, fingerprints_of, is_source_of_title, texts_to_fingerprint
from lumen_pipeline.store.tombstones import Tombstone

FACT_SHARE, SENTENCE_SHARE = 0.6, 0.7
SHORTEST_SENTENCE = 3
MAX_CONVERSATIONS = 5  # a word that more of them use is in general use, and does not match by itself
# Like names, these are not in the lexicon, but they reveal nothing by themselves.
COMMONPLACE = re.compile(
    rf".{{1,2}}|\d{{3}}|(?:19|20)\d\d|\d+(?:st|nd|rd|th)|\w+days?|seven|{'|'.join(MONTHS).lower()}"
)


@dataclass(frozen=True, slots=True)
class ForgottenText:
    text: str
    is_fact: bool
    """It is a claim or the user's own declaration, which fewer shared words match than any other sentence."""
    in_summary: bool = False


@dataclass(frozen=True, slots=True)
class ChosenMarks:
    marks: tuple[Mark, ...]
    names: frozenset[str]
    nouns: frozenset[str]
    similar: list[Message]
    """The messages that stay although they say much the same, the closest first."""


@dataclass(frozen=True, slots=True)
class Plan:
    tombstone: Tombstone
    targets: Targets
    removal: Removal
    beliefs: Mapping[str, str]
    """The statements of the beliefs that go, by id."""
    weakened: Mapping[str, str]
    """The beliefs that lose evidence but stay, because they were also said elsewhere."""
    notes: Sequence[str]
    imported: Mapping[str, str]
    similar: Sequence[Message]


def make_plan(home: Home, request: Request, now: datetime) -> Plan:
    """Return the request's tombstone, with all that it would remove."""
    stored = stored_messages(home)
    targets = find_targets(home, request, stored)
    keys = targets.messages | set(_replies(stored, targets.messages))
    keys |= {row.message_key for row in stored if not keys.isdisjoint(row.covers)}
    going = [row for row in stored if row.message_key in keys and not row.withdrawn]
    salt = uuid4().hex
    names = [*request.names, *(("declared", name) for name in targets.declared)]
    names += [("entity", entity_id) for entity_id in targets.entities]
    bare = Tombstone(
        tombstone_id=salt,
        at=now,
        messages=frozenset(keys),
        conversations=frozenset(targets.conversations),
        topics=frozenset(targets.topics),
        phrases=tuple(tuple(sorted(hash_word(salt, word) for word in search_words(each))) for each in targets.phrases),
    )
    tombstone = with_fingerprints(replace(bare, hashes=frozenset(bare.hash(*name) for name in names)), going)
    # Copies are found first. Otherwise a copy would count as a remaining use of the words, and keep them unmarked.
    unmarked = find_removal(home, [tombstone], stored)
    staying = unmarked.staying
    copies = [row for row, _ in unmarked.cut if row.role == "user"]
    first = min((datetime.min if row.time_estimated else row.said_at for row in going), default=datetime.min)
    earlier = [row for row in staying if row.said_at < first and not row.time_estimated]
    words = list(_forgotten_texts(going, targets, published_claims(home, targets.messages)))
    chosen = choose_marks(salt, words, staying, earlier, home.settings().user)
    tombstone = replace(
        with_unique_hashes(tombstone, [*unmarked.removed, *copies], staying),
        marks=chosen.marks,
        names=chosen.names,
        nouns=chosen.nouns,
    )
    removal = find_removal(home, [tombstone], stored)
    imported = _imported_claims(home, removal)
    beliefs, weakened = _affected_beliefs(home, removal)
    notes = affected_note_lines(home, removal.filter)
    left = {row.message_key for row in removal.staying}
    similar = [row for row in chosen.similar if row.message_key in left]
    tombstone = _with_cuts(tombstone, removal, imported.values())
    return Plan(tombstone, targets, removal, beliefs | targets.declared, weakened, notes, imported, similar)


def with_fingerprints(tombstone: Tombstone, going: Sequence[StoredMessage]) -> Tombstone:
    """Return the tombstone with the hashes and fingerprints that identify copies of these messages."""
    names = [
        *(name for row in going for name in copy_keys(row)),
        *(("summary", row.message_id) for row in going if row.role == "summary"),
    ]
    prints = {each for row in going for each in fingerprints_of(tombstone, row, texts_to_fingerprint(row))}
    return replace(
        tombstone,
        thinned=frozenset(row.conversation_key for row in going),
        untitled=frozenset(row.conversation_key for row in going if is_source_of_title(row)),
        hashes=tombstone.hashes | {tombstone.hash(*name) for name in names},
        fingerprints=tuple(sorted(prints, key=repr)),  # by hash, so that their order tells nothing
    )


def with_unique_hashes(
    tombstone: Tombstone, going: Sequence[StoredMessage], staying: Sequence[StoredMessage]
) -> Tombstone:
    """Return the tombstone with a record of which fingerprints, and words of ids and titles, nothing remaining has."""
    elsewhere = {tombstone.hash_of_text(text) for row in staying for text in texts_to_fingerprint(row)}
    words = {stem for row in going for stem in key_words(f"{row.conversation_id} {row.title or ''}")}
    cut = {row.message_key for row in going}
    for row in staying:
        names = "" if row.message_key in cut else f"{row.conversation_id} {row.title or ''}"
        words.difference_update(key_words(f"{names} {row.text}"))
    return replace(
        tombstone,
        fingerprints=tuple(replace(each, unique=each.hash not in elsewhere) for each in tombstone.fingerprints),
        file_words=frozenset(hash_word(tombstone.tombstone_id, stem) for stem in words if stem.isalpha()),
    )


def choose_marks(
    salt: str, forgotten: Sequence[ForgottenText], staying: Sequence[Message], earlier: Sequence[Message], user: str
) -> ChosenMarks:
    """Choose the marks, names and nouns by which retellings of the forgotten texts are recognised.

    Words that the user also says in a remaining message are not marked, since a match may be a retelling of that one.
    Neither is a word that was used `earlier`, or in many conversations. One summary does not count as a retelling of
    another.
    """
    own_name = key_words(user).keys()
    only_in_summaries: dict[Mark | str, bool] = {}
    names, nouns = set(), set()
    for each in forgotten:
        for sentence in sentences(each.text):
            words = {stem: word for stem, word in key_words(sentence).items() if stem not in own_name}
            named, plain = _distinctive_words(salt, words, each.is_fact)
            names |= named
            nouns |= plain
            candidates: list[Mark | str] = [*_marks(salt, words, each.is_fact, bool(named)), *named, *plain]
            for candidate in candidates:
                only_in_summaries[candidate] = only_in_summaries.get(candidate, True) and each.in_summary
    marks = [each for each in only_in_summaries if isinstance(each, Mark)]
    matcher, before = KeywordMatcher(salt, marks, names, nouns), {message.message_key for message in earlier}
    matched = [(message, found) for message in staying if (found := _matches(matcher, message))]
    exempt: set[Mark | str] = set()
    users: dict[str, set[str]] = defaultdict(set)
    similar = []
    for message, found in matched:
        own = {
            each for each in found if message.role == "user" or (message.role == "summary" and only_in_summaries[each])
        }
        exempt |= own
        for word in (each for each in found if isinstance(each, str)):
            users[word].add(message.conversation_key)
            if message.message_key in before:
                exempt.add(word)
        if closeness := max((each.needed if isinstance(each, Mark) else each in names for each in own), default=0):
            similar.append((-closeness, message.said_at, message.message_key, message))
    widespread = {word for word, keys in users.items() if len(keys) > MAX_CONVERSATIONS} - exempt
    mentions = [message for message, found in matched if not found.isdisjoint(widespread & names)]
    exempt |= widespread
    return ChosenMarks(
        tuple(sorted((mark for mark in marks if mark not in exempt), key=lambda mark: (mark.words, mark.needed))),
        frozenset(names - exempt),
        frozenset(nouns - exempt),
        list(dict.fromkeys([*(message for *_, message in sorted(similar)), *mentions])),
    )


def _with_cuts(tombstone: Tombstone, removal: Removal, imported: Iterable[str]) -> Tombstone:
    """Add what the preview shows beyond the targets, so that reading the sources again does not bring it back."""
    texts = [*(row.text for row in removal.touched if row.role != "user"), *imported]
    texts += {old.title or "" for old, new in removal.changed if old.title != new.title}
    cut = {part for text in texts for part in sentences(text) if removal.filter.matches(part)}
    ids = {
        name
        for old, new in removal.changed
        for name in {old.message_id, old.conversation_id} - {new.message_id, new.conversation_id}
    }
    names = [
        *(("id", name) for name in ids),
        *(copy_keys(row)[0] for row in removal.removed if _is_whole(row, removal)),
    ]
    return replace(
        tombstone,
        messages=tombstone.messages | {row.message_key for row in removal.removed if _is_whole(row, removal)},
        cuts=frozenset(map(tombstone.hash_of_text, cut)),
        hashes=tombstone.hashes | {tombstone.hash(*name) for name in names},
    )


def _is_whole(row: StoredMessage, removal: Removal) -> bool:
    """Return True if a removed row goes as a target or a copy, and not because each of its sentences matches."""
    return row.role == "user" or bool(removal.filter.remove_matches(row.text))


def _imported_claims(home: Home, removal: Removal) -> dict[str, str]:
    before: dict[type, list[Any]] = {kind: ImportedRepository(home).read(kind) for kind in KINDS}
    kept = set(removal.filter.filter_imported(before)[ImportedClaim])
    return {row.imported_id: row.text for row in before[ImportedClaim] if row not in kept}


def _replies(stored: Sequence[StoredMessage], keys: set[str]) -> Iterator[str]:
    """Yield the keys of the replies to these messages. An answer reveals its question, whatever its words."""
    answering = None
    for row in stored:
        if row.role == "user":
            answering = row.conversation_key if row.message_key in keys else None
        elif row.role == "assistant" and row.conversation_key == answering:
            yield row.message_key


def _forgotten_texts(
    going: Sequence[Message], targets: Targets, claims: Sequence[dict[str, Any]]
) -> Iterator[ForgottenText]:
    """Yield the texts to mark.

    An assistant's is mostly common knowledge, so it counts only if nothing else is named.
    """
    named = [row for row in going if row.message_key in targets.messages]
    for row in [row for row in named if row.role != "assistant"] or named:
        yield ForgottenText(row.text, False, row.role == "summary")
    for text in targets.sentences:
        yield ForgottenText(text, False, True)
    summaries = {row.message_key for row in named if row.role == "summary"}
    for claim in claims:
        for text in (claim["statement"], claim["quote"]):
            yield ForgottenText(text, True, claim["message_key"] in summaries)
    for text in targets.declared.values():
        yield ForgottenText(text, True)


def _affected_beliefs(home: Home, removal: Removal) -> tuple[dict[str, str], dict[str, str]]:
    """Return the statements, by id, of the beliefs that go and of those that only lose evidence."""
    left = {new.message_key: new.text for _, new in removal.changed}
    keys = {row.message_key for row in removal.removed} | {
        old.message_key for old, new in removal.changed if old.text != new.text
    }
    claims = [claim for claim in published_claims(home, keys) if claim["belief_id"]]
    intact = [claim for claim in claims if claim["quote"] in left.get(claim["message_key"], "")]
    standing = {claim["belief_id"] for claim in claims if claim["said_elsewhere"] or claim in intact}
    hit = {claim["belief_id"]: claim["belief"] for claim in claims if claim not in intact}
    return {key: hit[key] for key in hit if key not in standing}, {key: hit[key] for key in hit if key in standing}


def _marks(salt: str, words: dict[str, str], is_fact: bool, has_name: bool) -> Iterator[Mark]:
    """Yield the sentence's mark, if it gets one. A mark that needs more words than it has matches only by its name."""
    hashes = tuple(sorted(hash_word(salt, stem) for stem in words))
    if is_fact and len(words) == SHORT_MARK:
        yield Mark(hashes, SHORT_MARK)
    elif has_name or len(words) >= SHORTEST_SENTENCE:
        yield Mark(hashes, max(SHORTEST_SENTENCE, math.ceil((FACT_SHARE if is_fact else SENTENCE_SHARE) * len(words))))


def _distinctive_words(salt: str, words: dict[str, str], is_fact: bool) -> tuple[set[str], set[str]]:
    """Return the hashes of the sentence's names, and of the nouns that carry a short fact."""
    names, nouns = set(), set()
    for stem, word in words.items():
        classes = {"NOUN"} if UNSPACED_WORD.match(word) else word_classes(word)
        # What the lexicon lacks is a name, a number or jargon.
        is_name = not (classes or word in STOP_WORDS or word in SMALL_TALK or COMMONPLACE.fullmatch(word))
        if is_name or (is_fact and len(words) == 1):
            names.add(hash_word(salt, stem))
        elif is_fact and len(words) <= SHORT_MARK and classes == {"NOUN"}:
            nouns.add(hash_word(salt, stem))
    return names, nouns


def _matches(matcher: KeywordMatcher, message: Message) -> set[Mark | str]:
    stems = key_words(message.text)
    parts = sentences(message.text) if matcher.matching(stems) else []
    marks = (mark for part in parts for mark in matcher.matching(key_words(part)))
    return {*marks, *matcher.names_in(stems), *matcher.nouns_in(stems)}
