"""The evidence and the user's decisions, as one graph."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from lumen_pipeline.beliefs.anchors import Finder
from lumen_pipeline.beliefs.bulk import bulk
from lumen_pipeline.beliefs.challenges import apply_challenges, challenges_from
from lumen_pipeline.beliefs.changes import Change, apply, conversations
from lumen_pipeline.beliefs.composition import certainties
from lumen_pipeline.beliefs.decisions import Decision, named_by, renamed
from lumen_pipeline.beliefs.extracted import nodes_of, record_of
from lumen_pipeline.beliefs.frames import builtin_frames
from lumen_pipeline.beliefs.graph import Graph
from lumen_pipeline.beliefs.model import FrameDefinition
from lumen_pipeline.beliefs.replay import Replay, replay
from lumen_pipeline.beliefs.retellings import attribute_retellings
from lumen_pipeline.beliefs.rulings import Muting, Ruling, Rulings
from lumen_pipeline.core.rows.claims import Claim, Conflict, DeclaredConflict, Grouping, Verification
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.errors import LumenError

Located = Mapping[str, Sequence[Claim]]  # today's claims for each extracted belief that a decision names


@dataclass(frozen=True, slots=True)
class Grounds:
    """All that beliefs come from, but for the journal."""

    frames: Mapping[str, FrameDefinition]
    messages: Sequence[Message] = ()
    claims: Sequence[Claim] = ()
    groupings: Sequence[Grouping] = ()
    verifications: Sequence[Verification] = ()
    conflicts: Sequence[Conflict] = ()
    topic_of_message: Mapping[str, str] = field(default_factory=dict)
    declared_conflicts: Sequence[DeclaredConflict] = ()


@dataclass(frozen=True, slots=True)
class Settled:
    graph: Graph
    replayed: Replay
    claims_of: Mapping[str, Sequence[Claim]]
    """The claims of each extracted belief, in the order said."""
    ruled_pairs: list[tuple[str, str]] = field(default_factory=list)
    """The pairs of beliefs that the user has reconciled, or in which the second replaces the first."""
    dormant: dict[str, str] = field(default_factory=dict)
    """Why each decision that has no effect today has none. It applies again when its target is back."""
    overtaken: dict[str, str] = field(default_factory=dict)
    """For a belief in the user's own words, the belief from a later claim that has replaced it."""


def settle(grounds: Grounds, decisions: Sequence[Decision]) -> Settled:
    with bulk():
        grounds = replace(
            grounds, claims=attribute_retellings(grounds.claims, grounds.groupings, grounds.verifications)
        )
        verified = {row.claim_id for row in grounds.verifications if row.verdict == "verified"}
        texts = {message.message_key: message.text for message in grounds.messages}
        finder = Finder((claim for claim in grounds.claims if claim.claim_id in verified), texts)
        located = [(each, {name: finder.find(found) for name, found in each.anchors.items()}) for each in decisions]
        timed = [ruling for decision, claims in located for ruling in _timed(decision, claims)]
        settled = _settle(grounds, located, Rulings({}, timed))
        # Only the graph knows what the decisions add up to. What they withdraw must then challenge nothing.
        muted = dict(_muted(settled, located)) if decisions else {}
        return _settle(grounds, located, Rulings(muted, timed)) if muted else settled


def _timed(decision: Decision, located: Located) -> Iterator[Ruling]:
    for change in decision.changes:
        if change.verb in ("confirm", "supersede", "reconcile") and (claims := located.get(change.target)):
            others = located.get(change.other)
            if others is None or others:
                at = max(decision.at, *(claim.said_at for claim in (*claims, *(others or ()))))
                for claim in claims if change.verb == "supersede" else claims[-1:]:
                    yield Ruling(change.verb, at, claim.claim_id, others[-1].claim_id if others else change.other)


def _settle(grounds: Grounds, decisions: Sequence[tuple[Decision, Located]], rulings: Rulings) -> Settled:
    orphaned = {message.message_key for message in grounds.messages if message.orphaned}
    declared = {node.id for each, _ in decisions for c in each.changes if c.document for node in c.document.beliefs}
    claims = {claim.claim_id: claim for claim in grounds.claims}
    # The belief that a ruling names as the successor may have been undone since.
    timed = [each for each in rulings.timed if not each.other or each.other in claims or each.other in declared]
    rows = (grounds.claims, grounds.groupings, grounds.verifications, grounds.conflicts)
    found = replay(
        *rows, grounds.frames, grounds.topic_of_message, datetime.min, orphaned, Rulings(rulings.muted, timed)
    )
    holder = {support.claim_id: support.belief_id for support in found.supports}
    claims_of = defaultdict(list)
    for claim_id, belief_id in holder.items():
        claims_of[belief_id].append(claims[claim_id])

    certainty_of = certainties(grounds.verifications)
    graph = Graph(builtin_frames() | dict(grounds.frames))
    graph.put([*map(record_of, grounds.messages), *nodes_of(found, claims_of, certainty_of, rulings)])
    settled = Settled(graph, found, dict(claims_of))
    for decision, located in decisions:
        try:
            for change in _today(decision, located, holder, graph):
                apply(graph, change, decision.at)
                if change.other:
                    settled.ruled_pairs.append((change.target, change.other))
        except LumenError as error:
            settled.dormant[decision.entry_id] = str(error)
    heard = {claim_id: claims[claim_id] for claim_id in holder if claim_id not in rulings.muted}
    challenges = [*found.challenges, *challenges_from(grounds.declared_conflicts, heard, holder)]
    settled.overtaken.update(apply_challenges(graph, challenges, settled.ruled_pairs))
    return settled


def _today(decision: Decision, located: Located, holder: Mapping[str, str], graph: Graph) -> Iterator[Change]:
    """The changes under today's ids. A source that has gone leaves its belief suspect, not undeclared."""
    ids = {name: holder[claims[-1].claim_id] for name, claims in located.items() if claims}
    for old, new in decision.successors.items():
        if old not in graph and old not in graph.index(conversations):
            ids[old] = new
    # A correction's own words, or the confirmation of a rival, stand without the belief that they were set against.
    left = [each for each in decision.changes if each.document or each.target in ids or each.target not in located]
    if decision.changes and not left:
        raise LumenError(f"no verified claim quotes the words of {decision.changes[0].target} any more")
    for before in left:
        change = renamed(before, lambda name: ids.get(name, name))
        if change.document:
            gone = {name for name in named_by(change) if name not in graph}
            yield replace(change, document=replace(change.document, missing=gone))
        elif change.verb in ("dispute", "reinstate", "supersede") and before.target in located:
            # A backfill or another extractor may have cut the belief in two. The decision is about both.
            parts = list(dict.fromkeys(holder[claim.claim_id] for claim in located[before.target]))
            if change.verb == "supersede":
                ended = (part for part in parts if graph.beliefs[part].latest.superseded_by == change.other)
                parts = list(dict.fromkeys([*ended, change.target]))
            yield from (replace(change, target=part) for part in parts)
        else:
            yield change


def _muted(settled: Settled, decisions: Sequence[tuple[Decision, Located]]) -> Iterator[tuple[str, Muting]]:
    graph = settled.graph
    named = {
        claim.claim_id
        for decision, located in decisions
        for change in decision.changes
        if change.verb == "dispute"
        for claim in located.get(change.target, ())
    }
    ruled = set(settled.ruled_pairs)
    for name, claims in settled.claims_of.items():
        node = graph.beliefs[name]
        # What a corrected belief had superseded stays superseded: only its wording was wrong.
        dispute = None if (name, node.latest.superseded_by) in ruled else node.dispute
        for claim in claims:
            signal = graph.signal(claim.message_key)
            if dispute and (claim.claim_id in named or not _said_anew(claim, dispute.at)):
                yield claim.claim_id, "disputed"
            elif node.contraction or signal == "contracted":
                yield claim.claim_id, "contracted"
            elif signal == "retracted":
                yield claim.claim_id, "retracted"


def _said_anew(claim: Claim, disputed_at: datetime) -> bool:
    return claim.origin == "stated" and claim.said_at > disputed_at and not claim.time_estimated
