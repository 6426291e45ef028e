"""Read .lm text, and the files that it imports, into one document. No graph is changed."""

import codecs
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, get_args

from lark import ParseTree

from lumen_pipeline.beliefs.confidence import Composition, Correlations, Decay, Evidence, Method, compose
from lumen_pipeline.beliefs.graph import Graph, gc_paused
from lumen_pipeline.beliefs.lm.conditions import EVENT_FIELDS, compile_condition
from lumen_pipeline.beliefs.lm.syntax import (
    Block,
    LmError,
    parse,
    read_choice,
    read_ratio,
    read_share,
    read_string,
    read_time,
)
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

MAX_IMPORT_DEPTH = 64

NOTES = ("calibration", "source", "opacity_reason", "provenance_depth", "imported_decay")
ORIGINS = (DECLARED, "stated", "summary", "inferred")


def read_file(path: Path, now: datetime, graph: Graph | None = None) -> Document:
    return read_text(_decode(path), now, str(path), graph, path)


def read_text(
    text: str, now: datetime, name: str = "<text>", graph: Graph | None = None, path: Path | None = None
) -> Document:
    """Read a document. `now` dates what has no `at`. Evidence is composed under the graph's frames and the text's."""
    graph, document = graph or Graph({}), Document()
    with gc_paused():
        trees = list(_declarations(text, name, path, [path.resolve()] if path else [], set()))
        for file, tree in trees:
            if tree.data != "belief":
                with _errors_in(file):
                    block = _located_block(tree, file, document)
                    if tree.data == "record":
                        document.records.append(_record(block, now))
                    else:
                        _add_declaration(tree, block, document)
        methods = {frame.name: frame.composition for frame in (*graph.frames.values(), *document.frames)}
        shared = {one: dict(others) for one, others in graph.correlations.items()}
        for one, other, strength in document.correlations:
            shared.setdefault(one, {})[other] = shared.setdefault(other, {})[one] = strength
        for file, tree in trees:
            if tree.data == "belief":
                with _errors_in(file):
                    block = _located_block(tree, file, document)
                    document.beliefs.append(node := _belief(block, now, methods, shared))
                if node.latest.composition:
                    document.warnings += _warnings(block, methods.get(node.latest.frame) == "opaque", document)
        trees.clear()  # before the collector resumes and visits them
    return document


def _declarations(
    text: str, name: str, path: Path | None, importers: list[Path], done: set[Path]
) -> Iterator[tuple[str, Any]]:
    """Yield each declaration with its file. Imports come first, in the order written, and each file once."""
    with _errors_in(name):
        trees: list[Any] = parse(text.replace("\r\n", "\n").replace("\r", "\n")).children
    for block in (Block(tree) for tree in trees if tree.data == "import"):
        target = (path.parent if path else Path()) / block.name.replace("\0", " ")
        with _errors_in(name):
            if target.resolve() in importers:
                raise LmError(block.head[0], f"the imports form a cycle through {target}")
            if len(importers) >= MAX_IMPORT_DEPTH:
                raise LmError(block.head[0], f"imports are nested more than {MAX_IMPORT_DEPTH} deep")
            if target.resolve() in done:
                continue
            try:
                imported = _decode(target)
            except LumenError as error:
                raise LmError(block.head[0], str(error)) from None
        done.add(target.resolve())
        yield from _declarations(imported, str(target), target, [*importers, target.resolve()], done)
    yield from ((name, tree) for tree in trees if tree.data != "import")


def _decode(path: Path) -> str:
    try:
        if path.exists() and not path.is_file():
            raise LumenError(f"{path}: not a file")
        data = path.read_bytes()
        return data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except OSError as error:
        raise LumenError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise LumenError(f"{path}: not UTF-8 text") from None


def _located_block(tree: Any, file: str, document: Document) -> Block:
    block = Block(tree)
    document.locations[str(tree.data), block.name] = f"{file}:{block.head[0].line}:{block.head[0].column}"
    return block


def _warnings(block: Block, opaque: bool, document: Document) -> Iterator[str]:
    location = document.locations["belief", block.name]
    if "prior" in block.lines and "confidence" in block.lines:
        yield f"{location}: `prior` replaces `confidence`; to keep a figure of your own, write it as `declared`"
    if opaque and "evidence" in block.lines:
        yield f"{location}: the frame is opaque, so the evidence does not move the confidence"
    items = [Block(tree) for tree in block.lines.get("evidence", ())]
    known = {name for item in items for name in (item.name, item.text("source"))}
    for item in items:
        for other in set(item.words("correlates_with")[::2]) - known:
            yield f"{location}: {item.name} correlates with {other}, which is not evidence for this belief"


@contextmanager
def _errors_in(file: str) -> Iterator[None]:
    """Put the file's name in front of any `LmError`."""
    try:
        yield
    except LmError as error:
        raise LumenError(f"{file}:{error}") from None


def _add_declaration(tree: ParseTree, block: Block, document: Document) -> None:
    """Add any declaration but a belief or a record."""
    names = [read_string(token) for token in block.head]
    match tree.data:
        case "frame":
            _add_once(document.frames, _frame(block), block, "frame")
        case "bridge":
            facts = (block.text("loss"), block.text("method"), block.flag("verified"), block.text("assumes"))
            _add_once(document.bridges, Bridge(names[0], names[1], names[2], *facts), block, "bridge")
        case "query":
            _add_once(document.queries, _query(block), block, "query")
        case "entity":
            document.entities.append(tuple(names))
        case "correlation":
            document.correlations.append((names[0], names[1], read_share(block.head[2])))
        case "retract":
            document.retractions.append((block.name, block.text("reason")))
        case "missing":
            document.missing.add(block.name)


def _record(block: Block, now: datetime) -> Record:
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


def _belief(block: Block, now: datetime, methods: Mapping[str, Method], shared: Correlations) -> Node:
    earlier = [Block(tree) for tree in block.lines.get("formerly", ())]
    versions = [_version(each, now, methods, shared) for each in (*earlier, block)]
    if earlier and [version.at for version in versions] != sorted(version.at for version in versions):
        raise LmError(block.head[0], "expected the former versions oldest first, and none after the belief's own time")
    links = tuple((kind, name) for kind in get_args(LinkKind) if kind in block.lines for name in block.words(kind))
    return Node(block.name, tuple(versions), block.get("subject", read_string), block.decay(), links, _events(block))


def _add_once(declared: list[Any], item: Any, block: Block, kind: str) -> None:
    """Add a declaration unless it is there. A different one of the same name is an error."""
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
