"""A decision about beliefs, to and from the body of a journal entry."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from typing import Any

from lumen_pipeline.beliefs.anchors import Anchor
from lumen_pipeline.beliefs.changes import Change
from lumen_pipeline.beliefs.declaring import cited_by
from lumen_pipeline.beliefs.lm.loading import read_text
from lumen_pipeline.beliefs.lm.writing import write_document
from lumen_pipeline.beliefs.model import Node, Version

AREA = "belief"  # of the journal

Rename = Callable[[str], str]


@dataclass(frozen=True, slots=True)
class Decision:
    """Changes that are made, and undone, together."""

    entry_id: str
    verb: str
    at: datetime
    changes: Sequence[Change]
    anchors: Mapping[str, Sequence[Anchor]] = field(default_factory=dict)
    """For each extracted belief that the changes name, by the id that it had then."""
    successors: Mapping[str, str] = field(default_factory=dict)
    """Today's keys for the messages and conversations that it names, where another copy has replaced them."""


def write_body(decision: Decision) -> dict[str, Any]:
    changes = []
    for change in decision.changes:
        fields = asdict(replace(change, document=None))
        fields["lm"] = change.document and write_document(change.document)
        changes.append({name: value for name, value in fields.items() if value is not None and value != ""})
    anchors = {name: [asdict(anchor) for anchor in found] for name, found in decision.anchors.items()}
    return {"changes": changes, "anchors": anchors}


def read_body(entry_id: str, verb: str, at: datetime, body: Mapping[str, Any]) -> Decision:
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
    yield from filter(None, (change.target, change.other, *(change.sources or ())))
    if document := change.document:
        for node in document.beliefs:
            yield from cited_by(node)
        yield from (query.target for query in document.queries)
        yield from (name for name, _ in document.retractions)
        yield from (name for pair in document.correlations for name in pair[:2])


def keys_in(decision: Decision) -> set[str]:
    """All that it names, which includes the keys of messages and conversations."""
    quoted = {anchor.message_key for anchors in decision.anchors.values() for anchor in anchors}
    return quoted | {name for change in decision.changes for name in named_by(change)}


def following(decision: Decision, successors: Mapping[str, str]) -> Decision:
    """The decision with its quotes anchored under both keys, since the store keeps the old one until the next run."""
    if not (moved := {key: successors[key] for key in keys_in(decision) if key in successors}):
        return decision
    anchors = {
        name: [*(replace(one, message_key=moved[one.message_key]) for one in found if one.message_key in moved), *found]
        for name, found in decision.anchors.items()
    }
    return replace(decision, anchors=anchors, successors=moved)


def renamed(change: Change, rename: Rename) -> Change:
    """The same change, with `rename` applied to each id that it names."""
    document = change.document and replace(
        change.document,
        beliefs=[_node(node, rename) for node in change.document.beliefs],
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


def _node(node: Node, rename: Rename) -> Node:
    links = tuple((kind, rename(name)) for kind, name in node.links)
    return replace(node, versions=tuple(_version(version, rename) for version in node.versions), links=links)


def _version(version: Version, rename: Rename) -> Version:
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
