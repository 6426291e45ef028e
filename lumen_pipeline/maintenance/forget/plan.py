"""From a request to a tombstone, and to what it would take. Nothing is removed here."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any
from uuid import uuid4

from lumen_pipeline.core.rows.evidence import Message, StoredMessage
from lumen_pipeline.core.rows.imported import ImportedClaim
from lumen_pipeline.maintenance.forget.loss import Loss, stored_messages, weigh
from lumen_pipeline.maintenance.forget.marking import Forgotten, choose_marks
from lumen_pipeline.maintenance.forget.pages import notes_at_stake
from lumen_pipeline.maintenance.forget.targets import Request, Targets, find_targets, published_claims
from lumen_pipeline.store.echoes import hashed, key_words, search_words, sentences
from lumen_pipeline.store.evidence.imported import KINDS, ImportedRepository
from lumen_pipeline.store.fingerprints import copy_names, fingerprints_of, pieces_of
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.screen import gave_title
from lumen_pipeline.store.tombstones import Tombstone


@dataclass(frozen=True, slots=True)
class Plan:
    tombstone: Tombstone
    targets: Targets
    loss: Loss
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
        phrases=tuple(tuple(sorted(hashed(salt, word) for word in search_words(each))) for each in request.matching),
    )
    tombstone = standing_for(replace(bare, hashes=frozenset(bare.hash(*name) for name in names)), going)
    # Copies are found first. Otherwise each would vouch for the words of the other.
    first_loss = weigh(home, [tombstone], stored)
    staying = first_loss.staying
    copies = [row for row, _ in first_loss.cut if row.role == "user"]
    first = min((datetime.min if row.time_estimated else row.said_at for row in going), default=datetime.min)
    earlier = [row for row in staying if row.said_at < first and not row.time_estimated]
    words = list(_words(going, targets, published_claims(home, targets.messages)))
    marking = choose_marks(salt, words, staying, earlier, home.settings().user)
    tombstone = replace(
        told_apart(tombstone, [*first_loss.removed, *copies], staying),
        marks=marking.marks,
        names=marking.names,
        nouns=marking.nouns,
    )
    loss = weigh(home, [tombstone], stored)
    imported = _imported_claims(home, loss)
    beliefs, weakened = _beliefs(home, loss)
    notes = notes_at_stake(home, loss.screen)
    left = {row.message_key for row in loss.staying}
    similar = [row for row in marking.similar if row.message_key in left]
    tombstone = _with_cuts(tombstone, loss, imported.values())
    return Plan(tombstone, targets, loss, beliefs | targets.declared, weakened, notes, imported, similar)


def standing_for(tombstone: Tombstone, going: Sequence[StoredMessage]) -> Tombstone:
    """The tombstone with what tells copies of these messages."""
    names = [
        *(name for row in going for name in copy_names(row)),
        *(("summary", row.message_id) for row in going if row.role == "summary"),
    ]
    prints = {each for row in going for each in fingerprints_of(tombstone, row, pieces_of(row))}
    return replace(
        tombstone,
        thinned=frozenset(row.conversation_key for row in going),
        untitled=frozenset(row.conversation_key for row in going if gave_title(row)),
        hashes=tombstone.hashes | {tombstone.hash(*name) for name in names},
        fingerprints=tuple(sorted(prints, key=repr)),  # by hash, so that their order tells nothing
    )


def told_apart(tombstone: Tombstone, going: Sequence[StoredMessage], staying: Sequence[StoredMessage]) -> Tombstone:
    """The tombstone with the fingerprints, and the words of ids and titles, that nothing which stays has."""
    elsewhere = {tombstone.hash_of_text(text) for row in staying for text in pieces_of(row)}
    words = {stem for row in going for stem in key_words(f"{row.conversation_id} {row.title or ''}")}
    cut = {row.message_key for row in going}
    for row in staying:
        names = "" if row.message_key in cut else f"{row.conversation_id} {row.title or ''}"
        words.difference_update(key_words(f"{names} {row.text}"))
    return replace(
        tombstone,
        fingerprints=tuple(replace(each, unique=each.hash not in elsewhere) for each in tombstone.fingerprints),
        file_words=frozenset(hashed(tombstone.tombstone_id, stem) for stem in words if stem.isalpha()),
    )


def _with_cuts(tombstone: Tombstone, loss: Loss, imported: Iterable[str]) -> Tombstone:
    """The tombstone with what the preview shows beyond the target, so that its sources do not bring that back."""
    texts = [*(row.text for row in loss.touched if row.role != "user"), *imported]
    texts += {old.title or "" for old, new in loss.changed if old.title != new.title}
    cut = {part for text in texts for part in sentences(text) if loss.screen.echoes(part)}
    ids = {
        name
        for old, new in loss.changed
        for name in {old.message_id, old.conversation_id} - {new.message_id, new.conversation_id}
    }
    names = [*(("id", name) for name in ids), *(copy_names(row)[0] for row in loss.removed if _is_whole(row, loss))]
    return replace(
        tombstone,
        messages=tombstone.messages | {row.message_key for row in loss.removed if _is_whole(row, loss)},
        cuts=frozenset(map(tombstone.hash_of_text, cut)),
        hashes=tombstone.hashes | {tombstone.hash(*name) for name in names},
    )


def _is_whole(row: StoredMessage, loss: Loss) -> bool:
    """Whether a row that goes does so as a target or a copy, and not because each of its sentences is an echo."""
    return row.role == "user" or bool(loss.screen.trimmed(row.text))


def _imported_claims(home: Home, loss: Loss) -> dict[str, str]:
    before: dict[type, list[Any]] = {kind: ImportedRepository(home).read(kind) for kind in KINDS}
    kept = set(loss.screen.imported(before)[ImportedClaim])
    return {row.imported_id: row.text for row in before[ImportedClaim] if row not in kept}


def _replies(stored: Sequence[StoredMessage], keys: set[str]) -> Iterator[str]:
    """An answer gives its question away, in whatever words."""
    answering = None
    for row in stored:
        if row.role == "user":
            answering = row.conversation_key if row.message_key in keys else None
        elif row.role == "assistant" and row.conversation_key == answering:
            yield row.message_key


def _words(going: Sequence[Message], targets: Targets, claims: Sequence[dict[str, Any]]) -> Iterator[Forgotten]:
    """An assistant's prose is mostly common knowledge, so it is marked only when it is all that was named."""
    named = [row for row in going if row.message_key in targets.messages]
    for row in [row for row in named if row.role != "assistant"] or named:
        yield Forgotten(row.text, False, row.role == "summary")
    for text in targets.sentences:
        yield Forgotten(text, False, True)
    summaries = {row.message_key for row in named if row.role == "summary"}
    for claim in claims:
        for text in (claim["statement"], claim["quote"]):
            yield Forgotten(text, True, claim["message_key"] in summaries)
    for text in targets.declared.values():
        yield Forgotten(text, True)


def _beliefs(home: Home, loss: Loss) -> tuple[dict[str, str], dict[str, str]]:
    left = {new.message_key: new.text for _, new in loss.changed}
    keys = {row.message_key for row in loss.removed} | {
        old.message_key for old, new in loss.changed if old.text != new.text
    }
    claims = [claim for claim in published_claims(home, keys) if claim["belief_id"]]
    intact = [claim for claim in claims if claim["quote"] in left.get(claim["message_key"], "")]
    standing = {claim["belief_id"] for claim in claims if claim["said_elsewhere"] or claim in intact}
    hit = {claim["belief_id"]: claim["belief"] for claim in claims if claim not in intact}
    return {key: hit[key] for key in hit if key not in standing}, {key: hit[key] for key in hit if key in standing}
