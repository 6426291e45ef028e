"""From a request to a tombstone, and to what it would take. Nothing is removed here."""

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
from lumen_pipeline.language.words import word_classes
from lumen_pipeline.maintenance.forget.removal import Removal, affected_note_lines, find_removal, stored_messages
from lumen_pipeline.maintenance.forget.targets import Request, Targets, find_targets, published_claims
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.imported import KINDS, Imported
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
from lumen_pipeline.topics.terms import stop_words

FACT_SHARE, SENTENCE_SHARE = 0.6, 0.7
SHORTEST_SENTENCE = 3
MOST_CONVERSATIONS = 5  # a word that more of them use is in general use, and is no echo by itself
# The lexicon lacks these as it lacks names, yet they tell nothing by themselves.
COMMONPLACE = re.compile(
    rf".{{1,2}}|\d{{3}}|(?:19|20)\d\d|\d+(?:st|nd|rd|th)|\w+days?|seven|{'|'.join(MONTHS).lower()}"
)


@dataclass(frozen=True, slots=True)
class ForgottenText:
    text: str
    is_fact: bool
    """A claim, or the user's own declaration. Fewer shared words make an echo of it than of any sentence."""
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
    loss: Removal
    beliefs: Mapping[str, str]
    """The statements of those that go, by id."""
    weakened: Mapping[str, str]
    """Those that were also said elsewhere, and stay."""
    notes: Sequence[str]
    imported: Mapping[str, str]
    similar: Sequence[Message]


def make_plan(home: Home, request: Request, now: datetime) -> Plan:
    stored = stored_messages(home)
    targets = find_targets(home, request, stored)
    keys = targets.messages | set(_replies(stored, targets.messages))
    keys |= {row.message_key for row in stored if not keys.isdisjoint(row.covers)}
    going = [row for row in stored if row.message_key in keys and not row.withdrawn]
    salt = uuid4().hex
    names = [*request.names, *(("declared", name) for name in targets.declared)]
    bare = Tombstone(
        tombstone_id=salt,
        at=now,
        messages=frozenset(keys),
        conversations=frozenset(targets.conversations),
        topics=frozenset(targets.topics),
        phrases=tuple(tuple(sorted(hash_word(salt, word) for word in search_words(each))) for each in request.matching),
    )
    tombstone = with_fingerprints(replace(bare, hashes=frozenset(bare.hash(*name) for name in names)), going)
    # Copies are found first. Otherwise each would vouch for the words of the other.
    first_loss = find_removal(home, [tombstone], stored)
    staying = first_loss.staying
    copies = [row for row, _ in first_loss.cut if row.role == "user"]
    first = min((datetime.min if row.time_estimated else row.said_at for row in going), default=datetime.min)
    earlier = [row for row in staying if row.said_at < first and not row.time_estimated]
    words = list(_words(going, targets, published_claims(home, targets.messages)))
    marking = choose_marks(salt, words, staying, earlier, home.settings().user)
    tombstone = replace(
        with_unique_hashes(tombstone, [*first_loss.removed, *copies], staying),
        marks=marking.marks,
        names=marking.names,
        nouns=marking.nouns,
    )
    loss = find_removal(home, [tombstone], stored)
    imported = _imported_claims(home, loss)
    beliefs, weakened = _beliefs(home, loss)
    notes = affected_note_lines(home, loss.screen)
    left = {row.message_key for row in loss.staying}
    similar = [row for row in marking.similar if row.message_key in left]
    tombstone = _with_cuts(tombstone, loss, imported.values())
    return Plan(tombstone, targets, loss, beliefs | targets.declared, weakened, notes, imported, similar)


def with_fingerprints(tombstone: Tombstone, going: Sequence[StoredMessage]) -> Tombstone:
    """The tombstone with what tells copies of these messages."""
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
    """The tombstone with the fingerprints, and the words of ids and titles, that nothing which stays has."""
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


def _with_cuts(tombstone: Tombstone, loss: Removal, imported: Iterable[str]) -> Tombstone:
    """The tombstone with what the preview shows beyond the target, so that its sources do not bring that back."""
    texts = [*(row.text for row in loss.touched if row.role != "user"), *imported]
    texts += {old.title or "" for old, new in loss.changed if old.title != new.title}
    cut = {part for text in texts for part in sentences(text) if loss.screen.matches(part)}
    ids = {
        name
        for old, new in loss.changed
        for name in {old.message_id, old.conversation_id} - {new.message_id, new.conversation_id}
    }
    names = [*(("id", name) for name in ids), *(copy_keys(row)[0] for row in loss.removed if _is_whole(row, loss))]
    return replace(
        tombstone,
        messages=tombstone.messages | {row.message_key for row in loss.removed if _is_whole(row, loss)},
        cuts=frozenset(map(tombstone.hash_of_text, cut)),
        hashes=tombstone.hashes | {tombstone.hash(*name) for name in names},
    )


def _is_whole(row: StoredMessage, loss: Removal) -> bool:
    """Whether a row that goes does so as a target or a copy, and not because each of its sentences is an echo."""
    return row.role == "user" or bool(loss.screen.remove_matches(row.text))


def _imported_claims(home: Home, loss: Removal) -> dict[str, str]:
    before: dict[type, list[Any]] = {kind: Imported(home).read(kind) for kind in KINDS}
    kept = set(loss.screen.filter_imported(before)[ImportedClaim])
    return {row.imported_id: row.text for row in before[ImportedClaim] if row not in kept}


def _replies(stored: Sequence[StoredMessage], keys: set[str]) -> Iterator[str]:
    """An answer gives its question away, in whatever words."""
    answering = None
    for row in stored:
        if row.role == "user":
            answering = row.conversation_key if row.message_key in keys else None
        elif row.role == "assistant" and row.conversation_key == answering:
            yield row.message_key


def _words(going: Sequence[Message], targets: Targets, claims: Sequence[dict[str, Any]]) -> Iterator[ForgottenText]:
    """An assistant's prose is mostly common knowledge, so it is marked only when it is all that was named."""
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


def _beliefs(home: Home, loss: Removal) -> tuple[dict[str, str], dict[str, str]]:
    left = {new.message_key: new.text for _, new in loss.changed}
    keys = {row.message_key for row in loss.removed} | {
        old.message_key for old, new in loss.changed if old.text != new.text
    }
    claims = [claim for claim in published_claims(home, keys) if claim["belief_id"]]
    intact = [claim for claim in claims if claim["quote"] in left.get(claim["message_key"], "")]
    standing = {claim["belief_id"] for claim in claims if claim["said_elsewhere"] or claim in intact}
    hit = {claim["belief_id"]: claim["belief"] for claim in claims if claim not in intact}
    return {key: hit[key] for key in hit if key not in standing}, {key: hit[key] for key in hit if key in standing}


def choose_marks(
    salt: str, forgotten: Sequence[ForgottenText], staying: Sequence[Message], earlier: Sequence[Message], user: str
) -> ChosenMarks:
    """Choose the marks, names and nouns.

    Words that the user also says in a message that stays are not marked, since their echo may be of that one. Neither
    is a word that was used `earlier`, or in many conversations. One summary is no echo of another.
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
            signs: list[Mark | str] = [*_marks(salt, words, each.is_fact, bool(named)), *named, *plain]
            for sign in signs:
                only_in_summaries[sign] = only_in_summaries.get(sign, True) and each.in_summary
    marks = [each for each in only_in_summaries if isinstance(each, Mark)]
    echoes, before = KeywordMatcher(salt, marks, names, nouns), {message.message_key for message in earlier}
    matched = [(message, found) for message in staying if (found := _matches(echoes, message))]
    excused: set[Mark | str] = set()
    users: dict[str, set[str]] = defaultdict(set)
    similar = []
    for message, found in matched:
        own = {
            each for each in found if message.role == "user" or (message.role == "summary" and only_in_summaries[each])
        }
        excused |= own
        for word in (each for each in found if isinstance(each, str)):
            users[word].add(message.conversation_key)
            if message.message_key in before:
                excused.add(word)
        if closeness := max((each.needed if isinstance(each, Mark) else each in names for each in own), default=0):
            similar.append((-closeness, message.said_at, message.message_key, message))
    widespread = {word for word, keys in users.items() if len(keys) > MOST_CONVERSATIONS} - excused
    mentions = [message for message, found in matched if not found.isdisjoint(widespread & names)]
    excused |= widespread
    return ChosenMarks(
        tuple(sorted((mark for mark in marks if mark not in excused), key=lambda mark: (mark.words, mark.needed))),
        frozenset(names - excused),
        frozenset(nouns - excused),
        list(dict.fromkeys([*(message for *_, message in sorted(similar)), *mentions])),
    )


def _marks(salt: str, words: dict[str, str], is_fact: bool, has_name: bool) -> Iterator[Mark]:
    """A mark that needs more words than it has is retold only by its name."""
    hashes = tuple(sorted(hash_word(salt, stem) for stem in words))
    if is_fact and len(words) == SHORT_MARK:
        yield Mark(hashes, SHORT_MARK)
    elif has_name or len(words) >= SHORTEST_SENTENCE:
        yield Mark(hashes, max(SHORTEST_SENTENCE, math.ceil((FACT_SHARE if is_fact else SENTENCE_SHARE) * len(words))))


def _distinctive_words(salt: str, words: dict[str, str], is_fact: bool) -> tuple[set[str], set[str]]:
    """The hashes of the sentence's names, and of the nouns that are all the point of a short fact."""
    names, nouns = set(), set()
    for stem, word in words.items():
        classes = {"NOUN"} if UNSPACED_WORD.match(word) else word_classes(word)
        # What the lexicon lacks is a name, a number or jargon.
        is_name = not (classes or word in stop_words() or COMMONPLACE.fullmatch(word))
        if is_name or (is_fact and len(words) == 1):
            names.add(hash_word(salt, stem))
        elif is_fact and len(words) <= SHORT_MARK and classes == {"NOUN"}:
            nouns.add(hash_word(salt, stem))
    return names, nouns


def _matches(echoes: KeywordMatcher, message: Message) -> set[Mark | str]:
    stems = key_words(message.text)
    parts = sentences(message.text) if echoes.matching(stems) else []
    marks = (mark for part in parts for mark in echoes.matching(key_words(part)))
    return {*marks, *echoes.names_in(stems), *echoes.nouns_in(stems)}
