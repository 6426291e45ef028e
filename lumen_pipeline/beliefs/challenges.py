"""What later claims do to the beliefs in the user's own words: corrections, answers and declarations."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from lumen_pipeline.beliefs.changes import supersede
from lumen_pipeline.beliefs.graph import Graph
from lumen_pipeline.beliefs.model import DECLARED, RETIRED, Node
from lumen_pipeline.core.rows.claims import Claim, DeclaredConflict, DeclaredStatement


@dataclass(frozen=True, slots=True)
class Challenge:
    """A later belief that conflicts with one in the user's own words."""

    belief_id: str
    challenger: str
    at: datetime
    is_change: bool
    """Whether it says that things have changed, rather than only disagreeing."""


def declared_statements(graph: Graph, claims_of: Mapping[str, Sequence[Claim]]) -> list[DeclaredStatement]:
    """Return the user's own statements that have a subject."""
    return [
        DeclaredStatement(node.id, node.subject, node.latest.content, _since(graph, node, claims_of))
        for node in graph.beliefs.values()
        if node.subject and (not node.extracted or node.latest.origin == DECLARED)
    ]


def challenges_from(
    conflicts: Iterable[DeclaredConflict], claims: Mapping[str, Claim], holder: Mapping[str, str]
) -> Iterator[Challenge]:
    """Yield a challenge for each conflict with one of `claims`. `holder` maps a claim's id to its belief's."""
    for conflict in conflicts:
        if conflict.kind != "nuance" and (claim := claims.get(conflict.later_claim_id)):
            # A summary may only be retelling the words that were corrected.
            first_hand = claim.origin == "stated" or claim.marks_change
            is_change = conflict.kind == "update" and first_hand and not claim.time_estimated
            yield Challenge(conflict.belief_id, holder[claim.claim_id], claim.said_at, is_change)


def apply_challenges(
    graph: Graph, challenges: Iterable[Challenge], ruled_pairs: Collection[tuple[str, str]]
) -> dict[str, str]:
    """Apply the challenges in order of time, and return the successor of each belief that has ended.

    Only a change that was said after the user's last word ends a belief. Any other conflict becomes an open tension.
    """
    ended, ruled = {}, set(map(frozenset, ruled_pairs))
    for each in sorted(challenges, key=lambda each: (each.at, each.belief_id, each.challenger, each.is_change)):
        node = graph.beliefs.get(each.belief_id)
        if node is None or node.id == each.challenger or graph.status(node.id) in RETIRED:
            continue
        is_later, link = each.at > node.latest.asserted_at, ("contrasts", each.challenger)
        if each.is_change and is_later:
            supersede(graph, node.id, each.challenger, each.at)
            ended[node.id] = each.challenger
        elif (
            (each.is_change or is_later)
            and graph.status(each.challenger) not in RETIRED
            and frozenset((node.id, each.challenger)) not in ruled
            and link not in node.links
        ):
            graph.put([replace(node, links=(*node.links, ("contrasts", each.challenger)))])
    return ended


def _since(graph: Graph, node: Node, claims_of: Mapping[str, Sequence[Claim]]) -> datetime:
    """Return when to compare claims from. For a correction, that is when the wrong words were last said."""
    corrected = (name for kind, name in node.links if kind == "references" and name in claims_of)
    said = [claims_of[name][-1].said_at for name in corrected if graph.beliefs[name].dispute]
    return min([*said, *(version.at for version in node.versions if version.content == node.latest.content)])
