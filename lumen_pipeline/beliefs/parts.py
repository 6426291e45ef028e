"""Find the part of the belief graph that some names or decisions reach.

Claims act on one another only within a group or through a conflict, and a decision only on what it names. So a part
that is closed under these links gives the same beliefs alone as it does in the whole.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from lumen_pipeline.beliefs.decisions import Decision, keys_in
from lumen_pipeline.beliefs.graph import reachable

# The name that links all declarations, once one of them defines something that any other may use.
DEFINITIONS = "definitions"


@dataclass(frozen=True, slots=True)
class Links:
    """What joins claims and messages, by id."""

    claims: Sequence[tuple[str, str, str, str]]
    """Each verified claim, with its group, its message and a belief that it supports or would begin."""
    conflicts: Sequence[tuple[str, str]]
    """Two claims, or a belief in the user's own words and a claim."""
    messages: Sequence[tuple[str, str]]
    """Each message, with its conversation."""


@dataclass(frozen=True, slots=True)
class Part:
    names: set[str]
    """All that was reached, the starts included: groups, decisions, and the ids that decisions name."""
    claim_ids: set[str]
    message_keys: set[str]
    decisions: list[Decision]


def find_part(links: Links, decisions: Sequence[Decision], starts: Collection[str]) -> Part:
    """Return the part that holds the starts: any ids of decisions, beliefs, records, messages or conversations."""
    near: dict[str, list[str]] = defaultdict(list)

    def join(pairs: Iterable[tuple[str, str]]) -> None:
        for one, other in pairs:
            near[one].append(other)
            near[other].append(one)

    join((decision.entry_id, name) for decision in decisions for name in names_in(decision))
    if DEFINITIONS in near or DEFINITIONS in starts:
        join((each.entry_id, DEFINITIONS) for each in decisions if any(change.document for change in each.changes))
    group_of = {claim_id: group_id for claim_id, group_id, _, _ in links.claims}
    join((group_of.get(one, one), group_of.get(other, other)) for one, other in links.conflicts)
    # A message or a conversation joins its claims only if something is to be done with it.
    named = {*near, *starts}
    join(pair for pair in links.messages if pair[1] in named)
    named.update(near)
    join((group_id, key) for _, group_id, key, _ in links.claims if key in named)
    join((group_id, belief_id) for _, group_id, _, belief_id in links.claims if belief_id in named)

    names = {*starts, *reachable(starts, lambda name: near.get(name, ()))}
    claims = [row for row in links.claims if row[1] in names]
    return Part(
        names,
        {row[0] for row in claims},
        {row[2] for row in claims} | {key for key, _ in links.messages if key in names},
        [decision for decision in decisions if decision.entry_id in names],
    )


def names_in(decision: Decision) -> set[str]:
    """Return every id that a decision refers to or declares."""
    names = keys_in(decision) | set(decision.successors.values())
    for document in filter(None, (change.document for change in decision.changes)):
        names |= {record.id for record in document.records} | {node.id for node in document.beliefs}
        names |= {name for node in document.beliefs for version in node.versions for name in version.sources}
        if document.frames or document.bridges:
            names.add(DEFINITIONS)
    return names
