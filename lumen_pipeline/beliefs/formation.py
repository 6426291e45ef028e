"""Form beliefs from the verified claims and the user's decisions.

`apply_decisions` gives the graph, and `form_beliefs` the rows of the store. Runs and corrections both go through them.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING, Self

from lumen_pipeline.beliefs.challenges import apply_challenges, challenges_from
from lumen_pipeline.beliefs.changes import Change, apply_change, conversations
from lumen_pipeline.beliefs.confidence import certainties
from lumen_pipeline.beliefs.decisions import ClaimFinder, Decision, named_by, renamed
from lumen_pipeline.beliefs.frames import builtin_frames, read_frames
from lumen_pipeline.beliefs.graph import Graph, gc_paused
from lumen_pipeline.beliefs.history import belief_histories
from lumen_pipeline.beliefs.model import FrameDefinition, Record, belief_at
from lumen_pipeline.beliefs.parts import Links, find_part
from lumen_pipeline.beliefs.replay import (
    ClaimDecision,
    Replay,
    ReplayDecisions,
    attribute_retellings,
    nodes_of,
    record_of,
    replay,
)
from lumen_pipeline.beliefs.revision import MuteReason, belief_id_of
from lumen_pipeline.core.rows.beliefs import Belief, BeliefVersion, Contradiction, Derivation, Support, UserRecord
from lumen_pipeline.core.rows.claims import Claim, Conflict, DeclaredConflict, Grouping, Verification
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.home import Home
from lumen_pipeline.topics.topic_map import TopicMap

if TYPE_CHECKING:
    from lumen_pipeline.store.publish import StoreContents

Located = Mapping[str, Sequence[Claim]]  # today's claims for each extracted belief that a decision names


@dataclass(frozen=True, slots=True)
class BeliefInputs:
    """Everything that beliefs are formed from, except the user's decisions."""

    frames: Mapping[str, FrameDefinition]
    messages: Sequence[Message] = ()
    claims: Sequence[Claim] = ()
    groupings: Sequence[Grouping] = ()
    verifications: Sequence[Verification] = ()
    conflicts: Sequence[Conflict] = ()
    topic_of_message: Mapping[str, str] = field(default_factory=dict)
    declared_conflicts: Sequence[DeclaredConflict] = ()

    @classmethod
    def from_store(cls, home: Home, contents: "StoreContents") -> Self:
        """Return the inputs that a store's contents hold, with the home's frames."""
        summaries = {summary.summary_id: summary for summary in contents.summaries}
        topics = TopicMap(list(contents.topics), list(contents.members), [], [], summaries)
        return cls(
            frames=read_frames(home),
            messages=contents.messages,
            claims=contents.claims,
            groupings=contents.groupings,
            verifications=contents.verifications,
            conflicts=contents.conflicts,
            topic_of_message=topics.topic_of_message(),
            declared_conflicts=contents.declared_conflicts,
        )


@dataclass(frozen=True, slots=True)
class AppliedDecisions:
    """The belief graph after the user's decisions, and what came of them."""

    graph: Graph
    replayed: Replay
    claims_of: Mapping[str, Sequence[Claim]]
    """The claims of each extracted belief, in the order said."""
    ruled_pairs: list[tuple[str, str]] = field(default_factory=list)
    """The pairs of beliefs that the user has reconciled, or in which the second replaces the first."""
    dormant: dict[str, str] = field(default_factory=dict)
    """For each decision that has no effect now, the reason. It applies again when its target is back."""
    overtaken: dict[str, str] = field(default_factory=dict)
    """For a belief in the user's own words, the belief from a later claim that has replaced it."""


@dataclass(frozen=True, slots=True)
class BeliefRows:
    """The rows of the belief tables."""

    beliefs: list[Belief]
    supports: list[Support]
    contradictions: list[Contradiction]
    history: list[BeliefVersion]
    derivations: list[Derivation]
    """Those of declared beliefs. The others follow from the supports."""
    records: list[UserRecord]
    dormant: dict[str, str]
    """For each decision that has no effect now, the reason."""


def apply_decisions(inputs: BeliefInputs, decisions: Sequence[Decision]) -> AppliedDecisions:
    """Replay the claims into a graph, and apply the decisions to it in order."""
    with gc_paused():
        inputs = replace(inputs, claims=attribute_retellings(inputs.claims, inputs.groupings, inputs.verifications))
        verified = {row.claim_id for row in inputs.verifications if row.verdict == "verified"}
        texts = {message.message_key: message.text for message in inputs.messages}
        finder = ClaimFinder((claim for claim in inputs.claims if claim.claim_id in verified), texts)
        located = [(each, {name: finder.find(found) for name, found in each.anchors.items()}) for each in decisions]
        timed = [each for decision, claims in located for each in _claim_decisions(decision, claims)]
        applied = _build_graph(inputs, located, ReplayDecisions({}, timed))
        # Withdrawn claims must challenge nothing, but only the graph shows which they are: so build it again.
        muted = dict(_muted_claims(applied, located)) if decisions else {}
        return _build_graph(inputs, located, ReplayDecisions(muted, timed)) if muted else applied


def form_beliefs(inputs: BeliefInputs, decisions: Sequence[Decision], as_of: datetime) -> BeliefRows:
    """Return the rows of the belief tables, with confidence decayed to `as_of`.

    Only the part that decisions reach needs a graph. The rows of the other beliefs are those of the replay.
    """
    with gc_paused():
        decided = decided_part(inputs, decisions)
        found = rows_of(decided, decisions, as_of)
        taken = {claim.claim_id for claim in decided.claims}
        claims = [claim for claim in inputs.claims if claim.claim_id not in taken]
        rows = (inputs.groupings, inputs.verifications)
        rest = replay(
            attribute_retellings(claims, *rows), *rows, inputs.conflicts, inputs.frames, inputs.topic_of_message, as_of
        )
        beliefs = rest.beliefs + found.beliefs
    return replace(
        found,
        beliefs=_in_order_said(beliefs, rest.supports + found.supports, inputs.claims) if taken else beliefs,
        supports=rest.supports + found.supports,
        contradictions=rest.contradictions + found.contradictions,
        history=rest.history + found.history,
    )


def decided_part(inputs: BeliefInputs, decisions: Sequence[Decision]) -> BeliefInputs:
    """Return the inputs that decisions reach, or that orphaned messages put in doubt."""
    starts = {each.entry_id for each in decisions} | {each.message_key for each in inputs.messages if each.orphaned}
    if not starts:
        return BeliefInputs(inputs.frames)
    verified = certainties(inputs.verifications)
    group_of = {row.claim_id: row.group_id for row in inputs.groupings}
    links = Links(
        [
            (claim.claim_id, group_of.get(claim.claim_id, claim.claim_id), claim.message_key, belief_id_of(claim))
            for claim in inputs.claims
            if claim.claim_id in verified
        ],
        [(row.earlier_claim_id, row.later_claim_id) for row in inputs.conflicts]
        + [(row.belief_id, row.later_claim_id) for row in inputs.declared_conflicts],
        [(message.message_key, message.conversation_key) for message in inputs.messages],
    )
    part = find_part(links, decisions, starts)
    return replace(
        inputs,
        messages=[row for row in inputs.messages if row.message_key in part.message_keys],
        claims=[row for row in inputs.claims if row.claim_id in part.claim_ids],
        groupings=[row for row in inputs.groupings if row.claim_id in part.claim_ids],
        verifications=[row for row in inputs.verifications if row.claim_id in part.claim_ids],
        conflicts=[row for row in inputs.conflicts if row.later_claim_id in part.claim_ids],
    )


def rows_of(inputs: BeliefInputs, decisions: Sequence[Decision], as_of: datetime) -> BeliefRows:
    """Return the rows of the graph that these inputs and decisions give."""
    applied = apply_decisions(inputs, decisions)
    graph, messages = applied.graph, {message.message_key for message in inputs.messages}
    histories = belief_histories(graph, applied.replayed.history, inputs.topic_of_message)
    return BeliefRows(
        beliefs=[belief_at(rows[-1], as_of) for rows in histories],
        supports=applied.replayed.supports,
        contradictions=_contradictions(applied),
        history=[row for rows in histories for row in rows],
        derivations=[
            Derivation(name, source, "record" if source in graph.records else "belief")
            for name in graph.beliefs
            for source in (() if name in applied.claims_of else graph.sources(name))
            if source in graph
        ],
        records=[
            _user_record(record, record.id in messages)
            for record in graph.records.values()
            if record.events or record.id not in messages
        ],
        dormant=applied.dormant,
    )


def _in_order_said(beliefs: Sequence[Belief], supports: Sequence[Support], claims: Sequence[Claim]) -> list[Belief]:
    """Sort the beliefs by their first claims. The declared ones come last."""
    by_id = {claim.claim_id: claim for claim in claims}
    first = {support.belief_id: by_id[support.claim_id].order for support in reversed(supports)}
    return sorted(beliefs, key=lambda belief: first.get(belief.belief_id, (datetime.max,)))


def _claim_decisions(decision: Decision, located: Located) -> Iterator[ClaimDecision]:
    """Yield the parts of a decision that the replay of claims must know."""
    for change in decision.changes:
        if change.verb in ("confirm", "supersede", "reconcile") and (claims := located.get(change.target)):
            others = located.get(change.other)
            if others is None or others:
                at = max(decision.at, *(claim.said_at for claim in (*claims, *(others or ()))))
                other = others[-1].claim_id if others else change.other
                for claim in claims if change.verb == "supersede" else claims[-1:]:
                    yield ClaimDecision(change.verb, at, claim.claim_id, other)


def _build_graph(
    inputs: BeliefInputs, decisions: Sequence[tuple[Decision, Located]], for_replay: ReplayDecisions
) -> AppliedDecisions:
    orphaned = {message.message_key for message in inputs.messages if message.orphaned}
    declared = {node.id for each, _ in decisions for c in each.changes if c.document for node in c.document.beliefs}
    claims = {claim.claim_id: claim for claim in inputs.claims}
    # The belief that a decision names as the successor may have been undone since.
    timed = [each for each in for_replay.timed if not each.other or each.other in claims or each.other in declared]
    rows = (inputs.claims, inputs.groupings, inputs.verifications, inputs.conflicts)
    found = replay(
        *rows, inputs.frames, inputs.topic_of_message, datetime.min, orphaned, ReplayDecisions(for_replay.muted, timed)
    )
    holder = {support.claim_id: support.belief_id for support in found.supports}
    claims_of = defaultdict(list)
    for claim_id, belief_id in holder.items():
        claims_of[belief_id].append(claims[claim_id])

    certainty_of = certainties(inputs.verifications)
    graph = Graph(builtin_frames() | dict(inputs.frames))
    graph.put([*map(record_of, inputs.messages), *nodes_of(found, claims_of, certainty_of, for_replay)])
    applied = AppliedDecisions(graph, found, dict(claims_of))
    for decision, located in decisions:
        try:
            for change in _current_changes(decision, located, holder, graph):
                apply_change(graph, change, decision.at)
                if change.other:
                    applied.ruled_pairs.append((change.target, change.other))
        except LumenError as error:
            applied.dormant[decision.entry_id] = str(error)
    unmuted = {claim_id: claims[claim_id] for claim_id in holder if claim_id not in for_replay.muted}
    challenges = [*found.challenges, *challenges_from(inputs.declared_conflicts, unmuted, holder)]
    applied.overtaken.update(apply_challenges(graph, challenges, applied.ruled_pairs))
    return applied


def _current_changes(decision: Decision, located: Located, holder: Mapping[str, str], graph: Graph) -> Iterator[Change]:
    """Yield a decision's changes under today's ids. A belief whose source is gone is declared, and suspect."""
    ids = {name: holder[claims[-1].claim_id] for name, claims in located.items() if claims}
    for old, new in decision.successors.items():
        if old not in graph and old not in graph.index(conversations):
            ids[old] = new
    # A correction, or the confirmation of a rival, still applies when the belief that it opposed is gone.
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


def _muted_claims(
    applied: AppliedDecisions, decisions: Sequence[tuple[Decision, Located]]
) -> Iterator[tuple[str, MuteReason]]:
    """Yield each claim that the decisions have withdrawn, with the reason."""
    graph = applied.graph
    named = {
        claim.claim_id
        for decision, located in decisions
        for change in decision.changes
        if change.verb == "dispute"
        for claim in located.get(change.target, ())
    }
    ruled = set(applied.ruled_pairs)
    ended_at = {decision.at for decision, _ in decisions if decision.verb == "end"}
    for name, claims in applied.claims_of.items():
        node = graph.beliefs[name]
        # What a corrected belief had superseded stays superseded: only its wording was wrong.
        dispute = None if (name, node.latest.superseded_by) in ruled else node.dispute
        for claim in claims:
            signal = graph.status(claim.message_key)
            if dispute and (claim.claim_id in named or not _is_restated(claim, dispute.at)):
                yield claim.claim_id, "ended" if dispute.at in ended_at else "disputed"
            elif node.contraction or signal == "contracted":
                yield claim.claim_id, "contracted"
            elif signal == "retracted":
                yield claim.claim_id, "retracted"


def _is_restated(claim: Claim, disputed_at: datetime) -> bool:
    return claim.origin == "stated" and claim.said_at > disputed_at and not claim.time_estimated


def _contradictions(applied: AppliedDecisions) -> list[Contradiction]:
    """Return the replay's contradictions, with those that decisions added or resolved."""
    graph = applied.graph
    rows = {frozenset((row.earlier_belief_id, row.later_belief_id)): row for row in applied.replayed.contradictions}
    for node in graph.beliefs.values():
        for rival in (name for kind, name in node.links if kind == "contrasts" and name in graph.beliefs):
            pair = sorted((graph.beliefs[rival], node), key=lambda each: each.versions[0].at)
            states = {graph.status(each.id) for each in pair}
            row = Contradiction(pair[0].id, pair[1].id, "direct", "superseded" if "superseded" in states else "open")
            withdrawn = states & {"disputed", "contracted"}
            rows.setdefault(frozenset((rival, node.id)), replace(row, resolution="by_user") if withdrawn else row)
    for one, other in applied.ruled_pairs:
        changed = graph.beliefs[one].latest.superseded_by == other and not graph.beliefs[one].dispute
        row = rows.get(frozenset((one, other))) or Contradiction(one, other, "direct", "by_user")
        row = Contradiction(one, other, "update", "by_user") if changed else replace(row, resolution="by_user")
        rows[frozenset((one, other))] = row
    for correction, successor in applied.overtaken.items():
        rows[frozenset((correction, successor))] = Contradiction(correction, successor, "update", "superseded")
    return [row for pair, row in rows.items() if len(pair) == 2]


def _user_record(record: Record, is_message: bool) -> UserRecord:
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
