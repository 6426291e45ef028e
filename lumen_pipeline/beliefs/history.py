"""The rows of `belief_history`: each belief of a graph between two changes in its evidence or its sources."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import groupby

from lumen_pipeline.beliefs.confidence import SURE
from lumen_pipeline.beliefs.graph import Graph, topological_order
from lumen_pipeline.beliefs.model import DECLARED, STALE, Node, Status, Version, belief_status, doubt_of, withdrawal
from lumen_pipeline.beliefs.revision import MAX_ENTRENCHMENT
from lumen_pipeline.core.rows.beliefs import BeliefVersion

StatusHistory = list[tuple[datetime, Status]]  # a belief's status from each time at which it changed


def belief_histories(
    graph: Graph, replay_history: Sequence[BeliefVersion], topic_of_message: Mapping[str, str]
) -> list[list[BeliefVersion]]:
    """Return the versions of each belief, sources first. A declared belief takes the topic of most that it cites."""
    replayed = {name: list(rows) for name, rows in groupby(replay_history, key=lambda row: row.belief_id)}
    topics = {**topic_of_message, **{name: rows[-1].topic_id for name, rows in replayed.items()}}
    statuses: dict[str, StatusHistory] = {}
    histories = []
    for name in topological_order(graph.beliefs, graph.sources):
        node = graph.beliefs[name]
        if name not in replayed:
            near = (*node.latest.sources, *(other for _, other in node.links))
            votes = Counter(topic for other in near if (topic := topics.get(other)))
            topics[name] = max(votes, key=votes.__getitem__, default=None)
        histories.append(_versions(graph, node, replayed.get(name, ()), topics[name], statuses))
    return histories


def _versions(
    graph: Graph,
    node: Node,
    replayed: Sequence[BeliefVersion],
    topic_id: str | None,
    statuses: dict[str, StatusHistory],
) -> list[BeliefVersion]:
    """Return a row for each version, and for each change in a source's status. Decisions hold for all time."""
    watching = graph.frames[node.latest.frame].on_stale in ("mark_suspect", "retry")
    moments = {version.at for version in node.versions}
    for source in {source for version in node.versions for source in version.sources if source in graph.beliefs}:
        moments |= {at for at, _ in statuses.get(source, ())}
        moments |= {version.at for version in graph.beliefs[source].versions if watching}
    begun, ended = node.versions[0].at, next((v.at for v in node.versions if v.superseded_by), None)
    starts = sorted(moment for moment in moments if moment >= begun)
    rows, own = [], statuses.setdefault(node.id, [])
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        version = node.version_at(start)
        doubt = doubt_of(
            node, {_status_at(statuses.get(source), start) or graph.status(source) for source in version.sources}
        )
        if not own or own[-1][1] != belief_status(node, version, doubt):
            own.append((start, belief_status(node, version, doubt)))
        base = replayed[bisect_right(replayed, start, key=lambda row: row.known_from) - 1] if replayed else None
        decay = graph.decay(node, version)
        occasions = {each.asserted_at.date() for each in node.versions if each.at <= start} if not base else ()
        row = BeliefVersion(
            belief_id=node.id,
            known_from=start,
            known_to=end,
            subject=base.subject if base else node.subject or "",
            entity_id=base.entity_id if base else None,
            written_subject=base.written_subject if base else None,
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


def _status_at(statuses: StatusHistory | None, moment: datetime) -> Status | None:
    return statuses[max(0, bisect_right(statuses, moment, key=lambda pair: pair[0]) - 1)][1] if statuses else None


def _stale_moments(graph: Graph, version: Version, moment: datetime) -> Iterator[datetime]:
    """Yield the time at which each source belief decays below `STALE`."""
    for source in filter(None, map(graph.beliefs.get, version.sources)):
        then = source.version_at(moment)
        days = graph.decay(source, then).days_until_below(then.capped, STALE)
        if then.capped < STALE:
            yield datetime.min
        elif math.isfinite(days) and days < (datetime.max - then.asserted_at).days:
            yield then.asserted_at + timedelta(days=days)
