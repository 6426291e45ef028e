"""The user's decisions about beliefs: their form in the journal, and how they find their beliefs again.

The id of an extracted belief changes with its first claim. So a decision names it by anchors, the positions of its
quotes, which a change of extractor moves little.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from typing import Any, Self

from lumen_pipeline.beliefs.changes import Change
from lumen_pipeline.beliefs.lm.reading import read_text
from lumen_pipeline.beliefs.lm.writing import write_document
from lumen_pipeline.beliefs.model import Node, Version, cited_by
from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.errors import LumenError
from lumen_pipeline.language.words import content_words, stem
from lumen_pipeline.store.evidence.copies import ReplacedKeys
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.journal import Entry, Journal

AREA = "belief"  # of the journal

Rename = Callable[[str], str]


@dataclass(frozen=True, slots=True)
class Anchor:
    """Where one quote of a belief stands in its message."""

    message_key: str
    quote_start: int
    quote_end: int
    quote_hash: str
    statement_hash: str
    """Tells apart the claims that share a quote."""

    @classmethod
    def of(cls, claim: Claim) -> Self:
        return cls(
            claim.message_key,
            claim.quote_start,
            claim.quote_end,
            content_hash(claim.quote),
            content_hash(claim.statement),
        )


@dataclass(frozen=True, slots=True)
class Decision:
    """Changes that are made, and undone, together."""

    entry_id: str
    verb: str
    at: datetime
    changes: Sequence[Change]
    anchors: Mapping[str, Sequence[Anchor]] = field(default_factory=dict)
    """The anchors of each extracted belief that the changes name, by the id that it had then."""
    successors: Mapping[str, str] = field(default_factory=dict)
    """Today's keys for the messages and conversations that it names, where another copy has replaced them."""


class ClaimFinder:
    """Finds today's claims for anchors."""

    def __init__(self, claims: Iterable[Claim], texts: Mapping[str, str]) -> None:
        self._texts = texts
        self._claims: dict[str, list[Claim]] = defaultdict(list)
        for claim in claims:
            self._claims[claim.message_key].append(claim)

    def find(self, anchors: Iterable[Anchor]) -> list[Claim]:
        """Return the claims for the anchors.

        The last represents the belief: its latest claim that is not a summary's.
        """
        found = {claim for anchor in anchors for claim in self._matches(anchor)}
        return sorted(found, key=lambda claim: (claim.origin != "summary", claim.order))

    def _matches(self, anchor: Anchor) -> list[Claim]:
        """Return the claim with the anchor's statement or quote, else all that state its words, which may be split."""
        claims = self._claims.get(anchor.message_key, ())

        def similarity(claim: Claim) -> tuple[bool, bool, int, str]:
            same = (
                content_hash(claim.statement) == anchor.statement_hash,
                content_hash(claim.quote) == anchor.quote_hash,
            )
            return *same, _overlap(claim, anchor), claim.claim_id

        if same := [claim for claim in claims if any(similarity(claim)[:2])]:
            return [max(same, key=similarity)]
        quote = self._texts.get(anchor.message_key, "")[anchor.quote_start : anchor.quote_end]
        unedited = content_hash(quote) == anchor.quote_hash
        return [claim for claim in claims if unedited and _says_the_same(claim, quote, _overlap(claim, anchor))]


def read_decisions(home: Home) -> list[Decision]:
    """Return the journal's decisions that have not been undone, oldest first."""
    return _read(home, Journal(home).entries(AREA))


def read_entries(home: Home, entry_ids: Collection[str]) -> list[Decision]:
    """Return the journal's decisions with these ids, undone or not."""
    return _read(home, [entry for entry in Journal(home).written() if entry.entry_id in entry_ids])


def _read(home: Home, entries: Iterable[Entry]) -> list[Decision]:
    journal, decisions = Journal(home), []
    for entry in entries:
        try:
            decisions.append(read_body(entry.entry_id, entry.kind.partition(".")[2], entry.at, entry.body))
        except (LumenError, KeyError, TypeError, ValueError, AttributeError):
            problem = f"entry {entry.entry_id} is damaged: restore the file, or delete its line"
            raise LumenError(f"{journal.path}: {problem}") from None
    successors = ReplacedKeys(home).successors({key for decision in decisions for key in keys_in(decision)})
    return [with_successor_keys(decision, successors) for decision in decisions]


def write_body(decision: Decision) -> dict[str, Any]:
    """Return a decision as the body of a journal entry."""
    changes = []
    for change in decision.changes:
        fields = asdict(replace(change, document=None))
        fields["lm"] = change.document and write_document(change.document)
        changes.append({name: value for name, value in fields.items() if value is not None and value != ""})
    anchors = {name: [asdict(anchor) for anchor in found] for name, found in decision.anchors.items()}
    return {"changes": changes, "anchors": anchors}


def read_body(entry_id: str, verb: str, at: datetime, body: Mapping[str, Any]) -> Decision:
    """Return the decision in the body of a journal entry."""
    changes = []
    for fields in map(dict, body["changes"]):
        if "lm" in fields:
            fields["document"] = read_text(fields.pop("lm"), at)
        if "sources" in fields:
            fields["sources"] = tuple(fields["sources"])
        changes.append(Change(**fields))
    anchors = {name: [Anchor(**anchor) for anchor in found] for name, found in body["anchors"].items()}
    return Decision(entry_id, verb, at, changes, anchors)


def named_by(change: Change) -> Iterator[str]:
    """Yield every id that a change refers to."""
    yield from filter(None, (change.target, change.other, *(change.sources or ())))
    if document := change.document:
        for node in document.beliefs:
            yield from cited_by(node)
        yield from (query.target for query in document.queries)
        yield from (name for name, _ in document.retractions)
        yield from (name for pair in document.correlations for name in pair[:2])


def keys_in(decision: Decision) -> set[str]:
    """Return every id that a decision refers to, with the keys of the messages that it is anchored in."""
    quoted = {anchor.message_key for anchors in decision.anchors.values() for anchor in anchors}
    return quoted | {name for change in decision.changes for name in named_by(change)}


def with_successor_keys(decision: Decision, successors: Mapping[str, str]) -> Decision:
    """Anchor a decision under the keys of replacing copies too. The store keeps the old keys until the next run."""
    if not (moved := {key: successors[key] for key in keys_in(decision) if key in successors}):
        return decision
    anchors = {
        name: [*(replace(one, message_key=moved[one.message_key]) for one in found if one.message_key in moved), *found]
        for name, found in decision.anchors.items()
    }
    return replace(decision, anchors=anchors, successors=moved)


def renamed(change: Change, rename: Rename) -> Change:
    """Return the change with `rename` applied to each id that it names."""
    document = change.document and replace(
        change.document,
        beliefs=[_renamed_node(node, rename) for node in change.document.beliefs],
        queries=[replace(query, target=rename(query.target)) for query in change.document.queries],
        retractions=[(rename(name), reason) for name, reason in change.document.retractions],
        correlations=[(rename(one), rename(other), r) for one, other, r in change.document.correlations],
    )
    return replace(
        change,
        target=change.target and rename(change.target),
        other=change.other and rename(change.other),
        sources=change.sources and tuple(map(rename, change.sources)),
        document=document,
    )


def same_fact(old: Claim, new: Claim, others: Iterable[Claim] = ()) -> bool:
    """Return True if a claim by another extractor, from the same message, states all or part of the old one's fact.

    `others` are the old extractor's claims from that message. Words that one of them explains better count for it.
    """
    if (overlap := _overlap(old, new)) <= 0:
        return old.statement == new.statement
    ours, theirs = _stated_stems(old), _stated_stems(new)
    shared = ours & theirs
    if any(shared < _stated_stems(other) & theirs for other in others if _overlap(other, new) > 0):
        return False
    # One word of two is too little for "play the violin" and "play chess", unless the quotes are much the same.
    half, alike = min(len(ours), len(theirs)) / 2, overlap * 2 >= max(len(old.quote), len(new.quote))
    return len(shared) > min(half, 1) or (alike and len(shared) == half)


def _renamed_node(node: Node, rename: Rename) -> Node:
    links = tuple((kind, rename(name)) for kind, name in node.links)
    return replace(node, versions=tuple(_renamed_version(version, rename) for version in node.versions), links=links)


def _renamed_version(version: Version, rename: Rename) -> Version:
    if composition := version.composition:
        evidence = tuple(replace(item, source=item.source and rename(item.source)) for item in composition.evidence)
        composition = replace(composition, evidence=evidence)
    return replace(
        version,
        sources=tuple(dict.fromkeys(map(rename, version.sources))),
        snapshots=tuple((rename(name), value) for name, value in version.snapshots),
        superseded_by=version.superseded_by and rename(version.superseded_by),
        composition=composition,
    )


def _says_the_same(claim: Claim, quote: str, shared: int) -> bool:
    """Return True if a claim states a quote's fact. A wider quote may be there for another fact of the sentence."""
    stated, quoted = _stated_stems(claim), _stems(quote)
    if shared * 2 < min(len(quote), len(claim.quote)):
        # A quote that was widened may lie mostly outside the old one, and still state only what that says.
        return shared > 0 and bool(stated) and stated <= quoted
    common = len(stated & quoted)
    return shared * 4 >= len(claim.quote) * 3 or common * 2 >= len(stated) or common * 2 > len(quoted)


def _stated_stems(claim: Claim) -> set[str]:
    """Return the stems of the quote that the statement uses, or all of them if it is a paraphrase."""
    quoted = _stems(claim.quote)
    return quoted & _stems(claim.statement) or quoted


def _stems(text: str) -> set[str]:
    return {stem(word) for word in content_words(text)}


def _overlap(one: Claim, other: Claim | Anchor) -> int:
    return min(one.quote_end, other.quote_end) - max(one.quote_start, other.quote_start)
