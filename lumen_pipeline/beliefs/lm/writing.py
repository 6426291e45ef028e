"""Write a graph or a document as .lm text that reads back the same."""

from collections.abc import Iterable, Iterator

from lumen_pipeline.beliefs.confidence import Decay, Evidence, Interval
from lumen_pipeline.beliefs.graph import Graph
from lumen_pipeline.beliefs.lm.syntax import write_duration, write_name, write_number, write_string, write_time
from lumen_pipeline.beliefs.model import (
    DECLARED,
    Bridge,
    Document,
    Event,
    FrameDefinition,
    NamedQuery,
    Node,
    Record,
    Version,
    cited_by,
)


def document_of(graph: Graph) -> Document:
    """Return all that a graph holds as a document."""
    pairs = [(one, other, r) for one, others in graph.correlations.items() for other, r in others.items()]
    return Document(
        frames=list(graph.frames.values()),
        bridges=list(graph.bridges.values()),
        entities=[(name, *aliases) for name, aliases in graph.entities.items()],
        correlations=sorted(pair for pair in pairs if pair[0] <= pair[1]),
        records=list(graph.records.values()),
        beliefs=list(graph.beliefs.values()),
        queries=list(graph.queries.values()),
        missing={name for node in graph.beliefs.values() for name in cited_by(node) if name not in graph},
    )


def write_document(document: Document) -> str:
    blocks: list[Iterable[str]] = [
        *map(_frame, document.frames),
        *map(_bridge, document.bridges),
        [f"entity {write_name(name)}{': ' if more else ''}{_names(more)}" for name, *more in document.entities],
        [f"correlation {write_name(a)} {write_name(b)}: {write_number(r)}" for a, b, r in document.correlations],
        [f"missing {write_name(name)}" for name in sorted(document.missing)],
        *map(_record, document.records),
        *map(_belief, document.beliefs),
        [f"retract {write_name(name)} reason: {write_string(reason)}" for name, reason in document.retractions],
        *map(_query, document.queries),
    ]
    return "\n\n".join(filter(None, ("\n".join(block) for block in blocks))) + "\n"


def write_decay(decay: Decay) -> str:
    match decay.policy:
        case "exponential":
            return f"exponential halflife: {write_duration(decay.days)}"
        case "linear":
            return f"linear rate: {write_number(decay.amount)}"
        case "step":
            return f"step at: {write_duration(decay.days)} to: {write_number(decay.amount)}"
    return "none"


def _block(head: str, lines: Iterable[object]) -> list[str]:
    """Return a head and its indented lines. A line that is not text is an attribute at its default, and is skipped."""
    return [head, *(f"    {line}" for line in lines if line and isinstance(line, str))]


def _names(names: Iterable[str]) -> str:
    return ", ".join(map(write_name, names))


def _interval(interval: Interval) -> str:
    low, high = map(write_number, interval)
    return low if low == high else f"[{low}, {high}]"


def _frame(frame: FrameDefinition) -> list[str]:
    lines = [
        f"decay: {write_decay(frame.decay)}",
        frame.composition != "bayesian" and f"composition: {frame.composition}",
        frame.on_stale and f"on_stale_derivation: {frame.on_stale}",
        *(f"{name}: {value if name == 'provenance-depth' else write_name(value)}" for name, value in frame.notes),
    ]
    return _block(f"frame {write_name(frame.name)}", lines)


def _bridge(bridge: Bridge) -> list[str]:
    texts = {"loss": bridge.loss, "method": bridge.method, "assumes": bridge.assumes}
    lines = [f"{name}: {write_string(text)}" for name, text in texts.items() if text]
    head = f"bridge {write_name(bridge.name)} : {write_name(bridge.source)} -> {write_name(bridge.target)}"
    return _block(head, [*lines, bridge.verified and "verified: true"])


def _query(query: NamedQuery) -> list[str]:
    lines = [
        f"target: {write_name(query.target)}",
        f"select: {query.select}",
        query.since and f"since: {write_time(query.since)}",
        query.where and f"where: {query.where}",
    ]
    return _block(f"query {write_name(query.name)}", lines)


def _event(event: Event) -> str:
    return f"event: {event.kind} {write_time(event.at)}" + (f" {write_string(event.note)}" if event.note else "")


def _record(record: Record) -> list[str]:
    lines = [
        write_string(record.content),
        f"at: {write_time(record.at)}",
        record.foundational and "provenance: foundational",
        record.orphaned and "orphaned: true",
        record.conversation is not None and f"conversation: {write_name(record.conversation)}",
        *map(_event, record.events),
    ]
    return _block(f"record {write_name(record.id)} in {write_name(record.frame)}", lines)


def _belief(node: Node) -> list[str]:
    lines = [
        *_version(node.latest),
        node.subject is not None and f"subject: {write_name(node.subject)}",
        node.decay and f"decay: {write_decay(node.decay)}",
        *(f"{kind}: {write_name(name)}" for kind, name in node.links),
        *map(_event, node.events),
    ]
    for version in node.versions[:-1]:
        lines += _block(f"formerly in {write_name(version.frame)}", _version(version))
    return _block(f"believe {write_name(node.id)} in {write_name(node.latest.frame)}", lines)


def _version(version: Version) -> Iterator[str | bool | None]:
    yield write_string(version.content)
    yield f"{'declared' if version.composition else 'confidence'}: {write_number(version.confidence)}"
    yield f"at: {write_time(version.at)}"
    yield version.asserted_at != version.at and f"asserted: {write_time(version.asserted_at)}"
    yield bool(version.sources) and f"from: {_names(version.sources)}"
    yield version.origin != DECLARED and f"origin: {version.origin}"
    yield version.superseded_by and f"superseded-by: {write_name(version.superseded_by)}"
    yield from (f"snapshot: {write_name(name)} {write_number(value)}" for name, value in version.snapshots)
    if version.composition:
        yield f"prior: {_interval(version.composition.prior)}"
        for item in version.composition.evidence:
            yield from _evidence(item)


def _evidence(item: Evidence) -> list[str]:
    lines = [
        f"lr: {_interval(item.ratio)}",
        item.reliability != 1 and f"confidence: {write_number(item.reliability)}",
        item.source is not None and f"source: {write_name(item.source)}",
        item.witness is not None and f"witness: {write_name(item.witness)}",
        item.mass and f"mass: [{', '.join(map(write_number, item.mass))}]",
        *(f"correlates-with: {write_name(name)} {write_number(r)}" for name, r in item.correlations),
    ]
    return _block(f"evidence {write_name(item.id)}", lines)
