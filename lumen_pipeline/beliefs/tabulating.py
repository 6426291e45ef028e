"""A settled graph as the rows of the store."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import groupby

from lumen_pipeline.beliefs.composition import SURE
from lumen_pipeline.beliefs.graph import Graph
from lumen_pipeline.beliefs.model import DECLARED, Node, Record, Version
from lumen_pipeline.beliefs.period import MAX_ENTRENCHMENT, belief_at
from lumen_pipeline.beliefs.settling import Grounds, Settled
from lumen_pipeline.beliefs.standing import STALE, Signal, belief_signal, doubt_of, withdrawal
from lumen_pipeline.beliefs.walks import parents_first
from lumen_pipeline.core.rows.beliefs import Belief, BeliefVersion, Contradiction, Derivation, Support, UserRecord

Signals = list[tuple[datetime, Signal]]  # how a belief has stood, from each moment at which that changed


@dataclass(frozen=True, slots=True)
class Tabulated:
    beliefs: list[Belief]
    supports: list[Support]
    contradictions: list[Contradiction]
    history: list[BeliefVersion]
    derivations: list[Derivation]
    """Of declared beliefs. Those of extracted beliefs follow from the supports."""
    records: list[UserRecord]


def tabulate(grounds: Grounds, settled: Settled, clock: datetime) -> Tabulated:
    graph, messages = settled.graph, {message.message_key for message in grounds.messages}
    replayed = {name: list(rows) for name, rows in groupby(settled.replayed.history, key=lambda row: row.belief_id)}
    topics = {**grounds.topic_of_message, **{name: rows[-1].topic_id for name, rows in replayed.items()}}
    signals: dict[str, Signals] = {}
    histories = {}
    for name in parents_first(graph.beliefs, graph.sources):
        node = graph.beliefs[name]
        if name not in replayed:
            near = (*node.latest.sources, *(other for _, other in node.links))
            votes = Counter(topic for other in near if (topic := topics.get(other)))
            topics[name] = max(votes, key=votes.__getitem__, default=None)
        histories[name] = _history(graph, node, replayed.get(name, ()), topics[name], signals)
    return Tabulated(
        beliefs=[belief_at(rows[-1], clock) for rows in histories.values()],
        supports=settled.replayed.supports,
        contradictions=_contradictions(settled),
        history=[row for rows in histories.values() for row in rows],
        derivations=[
            Derivation(name, source, "record" if source in graph.records else "belief")
            for name in graph.beliefs
            for source in (() if name in replayed else graph.sources(name))
            if source in graph
        ],
        records=[
            _record(record, record.id in messages)
            for record in graph.records.values()
            if record.events or record.id not in messages
        ],
    )


def _history(
    graph: Graph, node: Node, replayed: Sequence[BeliefVersion], topic_id: str | None, signals: dict[str, Signals]
) -> list[BeliefVersion]:
    """A row for each version, and for each change in how a source stood. The user's decisions hold for all time."""
    watching = graph.frames[node.latest.frame].on_stale in ("mark_suspect", "retry")
    moments = {version.at for version in node.versions}
    for source in {source for version in node.versions for source in version.sources if source in graph.beliefs}:
        moments |= {at for at, _ in signals.get(source, ())}
        moments |= {version.at for version in graph.beliefs[source].versions if watching}
    begun, ended = node.versions[0].at, next((v.at for v in node.versions if v.superseded_by), None)
    starts = sorted(moment for moment in moments if moment >= begun)
    rows, own = [], signals.setdefault(node.id, [])
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        version = node.version_at(start)
        doubt = doubt_of(node, {_at(signals.get(source), start) or graph.signal(source) for source in version.sources})
        if not own or own[-1][1] != belief_signal(node, version, doubt):
            own.append((start, belief_signal(node, version, doubt)))
        base = replayed[bisect_right(replayed, start, key=lambda row: row.known_from) - 1] if replayed else None
        decay = graph.decay(node, version)
        occasions = {each.asserted_at.date() for each in node.versions if each.at <= start} if not base else ()
        row = BeliefVersion(
            belief_id=node.id,
            known_from=start,
            known_to=end,
            subject=base.subject if base else node.subject or "",
            statement=version.content,
            kind=base.kind if base else "factual",
            origin=version.origin if base else DECLARED,
            frame=version.frame,
            fresh_confidence=version.capped,
            decay_policy=decay.policy,
            decay_days=decay.days,
            decay_amount=decay.amount,
            entrenchment=base.entrenchment if base else min(MAX_ENTRENCHMENT, len(occasions)),
            witnesses=base.witnesses if base else len(version.sources),
            valid_from=begun,
            valid_to=ended if version.superseded_by else None,
            last_confirmed_at=version.asserted_at,
            superseded_by=version.superseded_by if (version.superseded_by or "") in graph.beliefs else None,
            topic_id=base.topic_id if base else topic_id,
            doubt=doubt,
            withdrawn=withdrawal(node),
            stale_from=min(_stale_moments(graph, version, start), default=None) if watching else None,
            sure=_is_sure(version, base),
        )
        rows.append(row)
    return rows


def _is_sure(version: Version, replayed: BeliefVersion | None) -> bool:
    """Return True for the user's own words. A confidence that the user has set replaces the models' certainty."""
    if replayed is None or version.origin == DECLARED:
        return True
    return replayed.sure if version.confidence == replayed.fresh_confidence else version.confidence >= SURE


def _at(signals: Signals | None, moment: datetime) -> Signal | None:
    return signals[max(0, bisect_right(signals, moment, key=lambda pair: pair[0]) - 1)][1] if signals else None


def _stale_moments(graph: Graph, version: Version, moment: datetime) -> Iterator[datetime]:
    for source in filter(None, map(graph.beliefs.get, version.sources)):
        then = source.version_at(moment)
        days = graph.decay(source, then).days_until_below(then.capped, STALE)
        if then.capped < STALE:
            yield datetime.min
        elif math.isfinite(days) and days < (datetime.max - then.asserted_at).days:
            yield then.asserted_at + timedelta(days=days)


def _contradictions(settled: Settled) -> list[Contradiction]:
    graph = settled.graph
    rows = {frozenset((row.earlier_belief_id, row.later_belief_id)): row for row in settled.replayed.contradictions}
    for node in graph.beliefs.values():
        for rival in (name for kind, name in node.links if kind == "contrasts" and name in graph.beliefs):
            pair = sorted((graph.beliefs[rival], node), key=lambda each: each.versions[0].at)
            states = {graph.signal(each.id) for each in pair}
            row = Contradiction(pair[0].id, pair[1].id, "direct", "superseded" if "superseded" in states else "open")
            withdrawn = states & {"disputed", "contracted"}
            rows.setdefault(frozenset((rival, node.id)), replace(row, resolution="by_user") if withdrawn else row)
    for one, other in settled.ruled_pairs:
        changed = graph.beliefs[one].latest.superseded_by == other and not graph.beliefs[one].dispute
        row = rows.get(frozenset((one, other))) or Contradiction(one, other, "direct", "by_user")
        row = Contradiction(one, other, "update", "by_user") if changed else replace(row, resolution="by_user")
        rows[frozenset((one, other))] = row
    for correction, successor in settled.overtaken.items():
        rows[frozenset((correction, successor))] = Contradiction(correction, successor, "update", "superseded")
    return [row for pair, row in rows.items() if len(pair) == 2]


def _record(record: Record, is_message: bool) -> UserRecord:
    own_words = not is_message or any(event.kind == "revised" for event in record.events)
    retraction = record.retraction
    return UserRecord(
        record_id=record.id,
        frame=record.frame,
        content=record.content if own_words else None,
        recorded_at=record.at,
        foundational=record.foundational,
        state="standing" if not retraction else "contracted" if retraction.kind == "contracted" else "retracted",
        reason=(retraction and retraction.note) or None,
    )
