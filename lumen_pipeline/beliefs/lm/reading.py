"""Declarations from a parse tree into a document."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any, get_args

from lark import ParseTree

from lumen_pipeline.beliefs.conditions import EVENT_FIELDS, compile_condition
from lumen_pipeline.beliefs.decay import Decay
from lumen_pipeline.beliefs.evidence import Composition, Correlations, Evidence, Method, compose
from lumen_pipeline.beliefs.lm.blocks import Block
from lumen_pipeline.beliefs.lm.language import LmError
from lumen_pipeline.beliefs.lm.values import read_choice, read_ratio, read_share, read_string, read_time
from lumen_pipeline.beliefs.model import (
    DECLARED,
    Bridge,
    Document,
    Event,
    EventKind,
    FrameDefinition,
    LinkKind,
    NamedQuery,
    Node,
    Record,
    Selection,
    StaleAction,
    Version,
)
from lumen_pipeline.errors import LumenError

NOTES = ("calibration", "source", "opacity_reason", "provenance_depth", "imported_decay")
ORIGINS = (DECLARED, "stated", "summary", "inferred")


def read_rule(tree: ParseTree, block: Block, document: Document) -> None:
    """Add any declaration but a belief or a record."""
    names = [read_string(token) for token in block.head]
    match tree.data:
        case "frame":
            _once(document.frames, _frame(block), block, "frame")
        case "bridge":
            facts = (block.text("loss"), block.text("method"), block.flag("verified"), block.text("assumes"))
            _once(document.bridges, Bridge(names[0], names[1], names[2], *facts), block, "bridge")
        case "query":
            _once(document.queries, _query(block), block, "query")
        case "entity":
            document.entities.append(tuple(names))
        case "correlation":
            document.correlations.append((names[0], names[1], read_share(block.head[2])))
        case "retract":
            document.retractions.append((block.name, block.text("reason")))
        case "missing":
            document.missing.add(block.name)


def read_record(block: Block, now: datetime) -> Record:
    return Record(
        id=block.name,
        frame=read_string(block.head[1]),
        content=block.text("content"),
        at=block.get("at", read_time) or now,
        foundational=bool(block.choice("provenance", ("foundational",))),
        orphaned=block.flag("orphaned"),
        conversation=block.get("conversation", read_string),
        events=_events(block),
    )


def read_belief(block: Block, now: datetime, methods: Mapping[str, Method], shared: Correlations) -> Node:
    earlier = [Block(tree) for tree in block.lines.get("formerly", ())]
    versions = [_version(each, now, methods, shared) for each in (*earlier, block)]
    if earlier and [version.at for version in versions] != sorted(version.at for version in versions):
        raise LmError(block.head[0], "expected the former versions oldest first, and none after the belief's own time")
    links = tuple((kind, name) for kind in get_args(LinkKind) if kind in block.lines for name in block.words(kind))
    return Node(block.name, tuple(versions), block.get("subject", read_string), block.decay(), links, _events(block))


def _once(declared: list[Any], item: Any, block: Block, kind: str) -> None:
    if item not in declared:
        if any(other.name == item.name for other in declared):
            raise LmError(block.head[0], f"{kind} {item.name} is declared twice, in different ways")
        declared.append(item)


def _frame(block: Block) -> FrameDefinition:
    opaque = "source" in block.lines or "opacity_reason" in block.lines
    method: Method = block.choice("composition", Method) or "bayesian"
    notes = tuple((rule.replace("_", "-"), block.text(rule)) for rule in NOTES if rule in block.lines)
    action = block.choice("on_stale_derivation", StaleAction)
    return FrameDefinition(block.name, block.decay() or Decay(), "opaque" if opaque else method, action, notes)


def _query(block: Block) -> NamedQuery:
    if "target" not in block.lines or "select" not in block.lines:
        raise LmError(block.head[0], f"query {block.name} needs a target and a select")
    where = block.get("where", str.strip)
    if where:
        try:
            compile_condition(where, EVENT_FIELDS)
        except LumenError as error:
            raise LmError(block.each("where")[0][0], str(error)) from None
    select, since = block.choice("select", Selection), block.get("since", read_time)
    return NamedQuery(block.name, block.text("target"), select, since, where)


def _events(block: Block) -> tuple[Event, ...]:
    return tuple(
        Event(read_choice(kind, EventKind), read_time(at), "".join(map(read_string, note)))
        for kind, at, *note in block.each("event")
    )


def _version(block: Block, now: datetime, methods: Mapping[str, Method], shared: Correlations) -> Version:
    at, stated = block.get("at", read_time) or now, block.get("confidence", read_share)
    prior, declared = block.interval("prior", read_share), block.get("declared", read_share)
    evidence = _evidence(block) if "evidence" in block.lines else ()
    version = Version(
        at=at,
        content=block.text("content"),
        confidence=(stated or 0.0) if declared is None else declared,
        asserted_at=block.get("asserted", read_time) or at,
        frame=read_string(block.head[-1]),
        sources=tuple(dict.fromkeys([*block.words("sources"), *(item.source for item in evidence if item.source)])),
        snapshots=tuple((read_string(name), read_share(value)) for name, value in block.each("snapshot")),
        origin=block.choice("origin", ORIGINS) or DECLARED,
        superseded_by=block.get("superseded_by", read_string),
    )
    if not prior and not evidence:
        return version
    start = version.confidence if stated is None else stated
    composition = Composition(prior or (start, start), evidence)
    method, confidence = methods.get(version.frame, "bayesian"), sum(composition.prior) / 2
    if evidence and method != "opaque":
        try:
            confidence = compose(composition, method, shared).value
        except LumenError as error:
            raise LmError(block.head[0], str(error)) from None
    return replace(version, composition=composition, confidence=confidence if declared is None else declared)


def _evidence(belief: Block) -> tuple[Evidence, ...]:
    items: dict[str, Evidence] = {}
    for block in map(Block, belief.lines["evidence"]):
        if block.name in items:
            raise LmError(block.head[0], f"evidence {block.name} is declared twice")
        masses = [(read_share(true), read_share(false)) for true, false in block.each("mass")]
        if masses and sum(masses[0]) > 1 + 1e-9:
            raise LmError(block.each("mass")[0][0], "expected masses that add up to 1 at most")
        reliability = block.get("confidence", read_share)
        items[block.name] = Evidence(
            id=block.name,
            ratio=block.interval("lr", read_ratio) or (1.0, 1.0),
            reliability=1.0 if reliability is None else reliability,
            source=block.get("source", read_string),
            correlations=tuple((read_string(name), read_share(r)) for name, r in block.each("correlates_with")),
            witness=block.get("witness", read_string),
            mass=masses[0] if masses else None,
        )
    return tuple(items.values())
