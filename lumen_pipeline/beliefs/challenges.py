"""What later claims do to the beliefs in the user's own words: corrections, answers and declarations."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from lumen_pipeline.beliefs.changes import supersede
from lumen_pipeline.beliefs.graph import Graph
from lumen_pipeline.beliefs.model import DECLARED, RETIRED, Node
from lumen_pipeline.core.rows.claims import Claim, DeclaredConflict


@dataclass(frozen=True, slots=True)
class Declared:
    """A statement in the user's own words, to be compared with the claims said after `since`."""

    belief_id: str
    subject: str
    statement: str
    since: datetime


@dataclass(frozen=True, slots=True)
class Challenge:
    belief_id: str
    challenger: str
    at: datetime
    is_change: bool
    """Whether it says that things have changed, rather than only disagreeing."""


def declared_statements(graph: Graph, claims_of: Mapping[str, Sequence[Claim]]) -> list[Declared]:
    """Those that have a subject. A correction also meets what was said between the wrong words and itself."""
    return [
        Declared(node.id, node.subject, node.latest.content, _since(graph, node, claims_of))
        for node in graph.beliefs.values()
        if node.subject and (not node.extracted or node.latest.origin == DECLARED)
    ]


def challenges_from(
    conflicts: Iterable[DeclaredConflict], claims: Mapping[str, Claim], holder: Mapping[str, str]
) -> Iterator[Challenge]:
    """`claims` are those that may challenge, and `holder` names the belief of each."""
    for conflict in conflicts:
        if conflict.kind != "nuance" and (claim := claims.get(conflict.later_claim_id)):
            # A summary may only be retelling the words that were corrected.
            first_hand = claim.origin == "stated" or claim.marks_change
            is_change = conflict.kind == "update" and first_hand and not claim.time_estimated
            yield Challenge(conflict.belief_id, holder[claim.claim_id], claim.said_at, is_change)


def apply_challenges(
    graph: Graph, challenges: Iterable[Challenge], ruled_pairs: Collection[tuple[str, str]]
) -> dict[str, str]:
    """Return the successor of each belief that has ended.

    Only a change that was said after the user's last word ends it. Any other clash is a tension for them to settle.
    """
    ended, ruled = {}, set(map(frozenset, ruled_pairs))
    for each in sorted(challenges, key=lambda each: (each.at, each.belief_id, each.challenger, each.is_change)):
        node = graph.beliefs.get(each.belief_id)
        if node is None or node.id == each.challenger or graph.signal(node.id) in RETIRED:
            continue
        is_later, link = each.at > node.latest.asserted_at, ("contrasts", each.challenger)
        if each.is_change and is_later:
            supersede(graph, node.id, each.challenger, each.at)
            ended[node.id] = each.challenger
        elif (
            (each.is_change or is_later)
            and graph.signal(each.challenger) not in RETIRED
            and frozenset((node.id, each.challenger)) not in ruled
            and link not in node.links
        ):
            graph.put([replace(node, links=(*node.links, ("contrasts", each.challenger)))])
    return ended


def _since(graph: Graph, node: Node, claims_of: Mapping[str, Sequence[Claim]]) -> datetime:
    corrected = (name for kind, name in node.links if kind == "references" and name in claims_of)
    said = [claims_of[name][-1].said_at for name in corrected if graph.beliefs[name].dispute]
    return min([*said, *(version.at for version in node.versions if version.content == node.latest.content)])
