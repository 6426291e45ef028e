"""From a request to a tombstone, and to what it would take. Nothing is removed here."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any
from uuid import uuid4

from lumen_pipeline.rows.evidence import Message, StoredMessage
from lumen_pipeline.steps.forgetting.loss import Loss, stored_messages, weigh
from lumen_pipeline.steps.forgetting.marking import Forgotten, choose_marks
from lumen_pipeline.steps.forgetting.pages import notes_at_stake
from lumen_pipeline.steps.forgetting.targets import Request, Targets, find_targets, published_claims
from lumen_pipeline.store.echoes import key_words
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.screen import copy_names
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
    similar: Sequence[Message]


def make_plan(home: Home, request: Request, now: datetime) -> Plan:
    stored = stored_messages(home)
    targets = find_targets(home, request, stored)
    keys = targets.messages | set(_replies(stored, targets.messages))
    keys |= {row.message_key for row in stored if not keys.isdisjoint(row.covers)}
    going = [row for row in stored if row.message_key in keys and not row.withdrawn]
    bare = Tombstone(tombstone_id=uuid4().hex, at=now)
    names = [
        *request.names,
        *(name for row in going for name in copy_names(row)),
        *(("summary", row.message_id) for row in going if row.role == "summary"),
        *(("declared", name) for name in targets.declared),
    ]
    tombstone = replace(
        bare,
        messages=frozenset(keys),
        conversations=frozenset(targets.conversations),
        thinned=frozenset(row.conversation_key for row in going),
        untitled=frozenset(row.conversation_key for row in going if _gave_the_title(row)),
        topics=frozenset(targets.topics),
        hashes=frozenset(bare.hash(*name) for name in names),
    )
    # Copies are found first. Otherwise each would vouch for the words of the other.
    staying = weigh(home, [tombstone], stored).staying
    first = min((datetime.min if row.time_estimated else row.said_at for row in going), default=datetime.min)
    earlier = [row for row in staying if row.role == "assistant" and row.said_at < first and not row.time_estimated]
    words = list(_words(going, targets, published_claims(home, targets.messages)))
    marks, similar = choose_marks(bare.tombstone_id, words, staying, earlier, home.settings().user)
    tombstone = replace(tombstone, marks=marks)
    loss = weigh(home, [tombstone], stored)
    beliefs, weakened = _beliefs(home, loss)
    notes = notes_at_stake(home, loss.screen)
    return Plan(tombstone, targets, loss, beliefs | targets.declared, weakened, notes, similar)


def _replies(stored: Sequence[StoredMessage], keys: set[str]) -> Iterator[str]:
    """An answer gives its question away, in whatever words."""
    answering = None
    for row in stored:
        if row.role == "user":
            answering = row.conversation_key if row.message_key in keys else None
        elif row.role == "assistant" and row.conversation_key == answering:
            yield row.message_key


def _gave_the_title(row: Message) -> bool:
    """Assistants name a conversation after its opening."""
    return bool(row.title) and (row.position == 0 or bool(key_words(row.title or "").keys() & key_words(row.text)))


def _words(going: Sequence[Message], targets: Targets, claims: Sequence[dict[str, Any]]) -> Iterator[Forgotten]:
    """An assistant's prose is mostly common knowledge, so it is marked only when it is all that was named."""
    named = [row for row in going if row.message_key in targets.messages]
    for row in [row for row in named if row.role != "assistant"] or named:
        yield Forgotten(row.text, False, row.role == "summary")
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
