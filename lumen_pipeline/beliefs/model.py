"""The records and beliefs of a graph, and the rules for their status. Every value is immutable."""

from bisect import bisect_right
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from lumen_pipeline.beliefs.confidence import Composition, Decay, Method, band_of
from lumen_pipeline.core.rows.beliefs import Belief, BeliefVersion, Doubt, State, Withdrawal

StaleAction = Literal["mark_suspect", "fail", "retry"]
LinkKind = Literal["references", "contrasts", "extends"]
Selection = Literal["confidence-changes", "source-changes", "retraction-events"]
EventKind = Literal[
    "retracted", "contracted", "disputed", "reinstated", "recovered", "revised", "doubted", "reasserted", "confirmed"
]

DECLARED = "declared"  # the origin of what a person wrote by hand

RETIRED = frozenset({"contracted", "disputed", "superseded"})  # no longer held

# The condition of a record or belief, as the beliefs that cite it see it.
Status = Literal["sound", "orphaned", "contracted", "retracted", "missing", "disputed", "superseded", "inherited"]

DOUBT_REASONS: dict[Doubt, str] = {
    "retracted": "a source was retracted",
    "revised": "a source was revised",
    "orphaned": "its source has dropped the summary that it rests on",
    "missing": "a source is gone",
    "disputed": "a source was disputed",
    "superseded": "a source was superseded",
    "inherited": "a source is suspect",
    "stale": "a source has faded",
}

STALE = 0.3  # a source belief below this is stale

# One source with such a status makes a belief suspect, whatever else supports it. The first found is the reason.
INHERITED_DOUBTS: tuple[Doubt, ...] = ("retracted", "missing", "disputed", "superseded", "inherited")


@dataclass(frozen=True, slots=True)
class FrameDefinition:
    """A kind of belief: how it decays, and how its evidence is composed."""

    name: str
    decay: Decay = field(default_factory=Decay)
    composition: Method = "bayesian"
    on_stale: StaleAction | None = None
    notes: tuple[tuple[str, str], ...] = ()
    """The attributes that only describe the frame, such as `calibration`, each with its value."""


@dataclass(frozen=True, slots=True)
class Event:
    """Something that a decision did to a record or a belief."""

    kind: EventKind
    at: datetime
    note: str = ""
    """The reason. For `revised` it is the former content, and for a belief's `contracted` or `doubted` the record."""


@dataclass(frozen=True, slots=True)
class Record:
    """Something that was observed or said. A message is a record."""

    id: str
    frame: str
    content: str
    at: datetime
    foundational: bool = False
    orphaned: bool = False
    conversation: str | None = None
    events: tuple[Event, ...] = ()

    @property
    def retraction(self) -> Event | None:
        """The retraction or contraction that is in force."""
        return _in_force(self.events, ("retracted", "contracted"), ("reinstated",))


@dataclass(frozen=True, slots=True)
class Version:
    """A belief from one moment until its next version."""

    at: datetime
    content: str
    confidence: float
    """As declared or composed, before ceilings and decay."""
    asserted_at: datetime
    """When decay starts."""
    frame: str
    sources: tuple[str, ...] = ()
    composition: Composition | None = None
    snapshots: tuple[tuple[str, float], ...] = ()
    """Each source belief of another frame, with its confidence at `asserted_at`."""
    origin: str = DECLARED
    superseded_by: str | None = None

    @property
    def capped(self) -> float:
        """The confidence, capped by the snapshots. They decay on the belief's own clock, so this comes before decay."""
        return min(self.confidence, *(value for _, value in self.snapshots)) if self.snapshots else self.confidence


@dataclass(frozen=True, slots=True)
class Node:
    """A belief, extracted or declared, with all its versions."""

    id: str
    versions: tuple[Version, ...]
    subject: str | None = None
    decay: Decay | None = None
    """Overrides the decay of its frame."""
    links: tuple[tuple[LinkKind, str], ...] = ()
    events: tuple[Event, ...] = ()

    @property
    def latest(self) -> Version:
        return self.versions[-1]

    @property
    def extracted(self) -> bool:
        return self.versions[0].origin != DECLARED

    @property
    def contraction(self) -> Event | None:
        return _in_force(self.events, ("contracted",), ("recovered",))

    @property
    def dispute(self) -> Event | None:
        return _in_force(self.events, ("disputed",), ("reinstated", "confirmed"))

    @property
    def revision(self) -> Event | None:
        """The revision of a source record, unless the belief has been asserted again since."""
        return _in_force(self.events, ("doubted",), ("reasserted", "confirmed"))

    @property
    def confirmed(self) -> bool:
        return any(event.kind == "confirmed" for event in self.events)

    def version_at(self, moment: datetime) -> Version:
        """Return the version in force at a moment, or the first if the moment is before them all."""
        return self.versions[max(0, bisect_right(self.versions, moment, key=lambda version: version.at) - 1)]


@dataclass(frozen=True, slots=True)
class Bridge:
    """A declared translation from one frame to another, and what it loses."""

    name: str
    source: str
    target: str
    loss: str = ""
    method: str = ""
    verified: bool = False
    assumes: str = ""


@dataclass(frozen=True, slots=True)
class NamedQuery:
    """A saved query about the history of one belief."""

    name: str
    target: str
    select: Selection
    since: datetime | None = None
    where: str | None = None


@dataclass(slots=True)
class Document:
    """Declarations that enter a graph together, or not at all."""

    frames: list[FrameDefinition] = field(default_factory=list)
    bridges: list[Bridge] = field(default_factory=list)
    entities: list[tuple[str, ...]] = field(default_factory=list)
    """Each is a name followed by its aliases."""
    correlations: list[tuple[str, str, float]] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)
    beliefs: list[Node] = field(default_factory=list)
    retractions: list[tuple[str, str]] = field(default_factory=list)
    queries: list[NamedQuery] = field(default_factory=list)
    missing: set[str] = field(default_factory=set)
    """Ids that may be cited although they no longer exist."""
    locations: dict[tuple[str, str], str] = field(default_factory=dict, compare=False)
    """The file, line and column of each declaration, by its kind and name."""
    warnings: list[str] = field(default_factory=list, compare=False)


def cited_by(node: Node) -> tuple[str, ...]:
    """Return every id that the belief's latest version names."""
    version = node.versions[-1]
    if not node.links and not version.superseded_by:
        return version.sources
    return (*version.sources, *(name for _, name in node.links), *filter(None, [version.superseded_by]))


def belief_at(version: BeliefVersion, clock: datetime) -> Belief:
    """Return a version as a row of `beliefs`, decayed to the clock."""
    decay = Decay(version.decay_policy, version.decay_days, version.decay_amount)
    confidence = decay.apply(version.fresh_confidence, clock - version.last_confirmed_at)
    band = band_of(confidence)
    doubt = version.doubt or ("stale" if version.stale_from and clock >= version.stale_from else None)
    state = state_of(version.withdrawn, version.superseded_by, doubt, confidence)
    return Belief(
        belief_id=version.belief_id,
        subject=version.subject,
        statement=version.statement,
        kind=version.kind,
        origin=version.origin,
        state=state,
        frame=version.frame,
        confidence=confidence,
        band=band,
        entrenchment=version.entrenchment,
        witnesses=version.witnesses,
        valid_from=version.valid_from,
        valid_to=version.valid_to,
        last_confirmed_at=version.last_confirmed_at,
        superseded_by=version.superseded_by,
        topic_id=version.topic_id,
        doubt=doubt if state == "suspect" else None,
        sure=version.sure,
        entity_id=version.entity_id,
        written_subject=version.written_subject,
    )


def doubt_of(node: Node, statuses: Collection[Status]) -> Doubt | None:
    """Return why a belief is suspect, given the statuses of its sources. This is derived and never stored."""
    for doubt in INHERITED_DOUBTS:
        if doubt in statuses:
            return doubt
    if statuses and "sound" not in statuses:
        if "orphaned" not in statuses:
            return "retracted"
        if not node.confirmed:
            return "orphaned"
    return "revised" if node.events and node.revision else None


def record_status(record: Record) -> Status:
    """Return a record's status, as the beliefs that cite it see it."""
    if record.events and (retraction := record.retraction):
        return "contracted" if retraction.kind == "contracted" else "retracted"
    return "orphaned" if record.orphaned else "sound"


def belief_status(node: Node, version: Version, doubt: Doubt | None) -> Status:
    """Return a belief's status, as the beliefs that cite it see it."""
    if node.events and (withdrawn := withdrawal(node)):
        return withdrawn
    if version.superseded_by:
        return "superseded"
    return "inherited" if doubt else "sound"


def withdrawal(node: Node) -> Withdrawal | None:
    return "disputed" if node.dispute else "contracted" if node.contraction else None


def state_of(withdrawn: Withdrawal | None, successor: str | None, doubt: Doubt | None, confidence: float) -> State:
    """Return the state that is published for a belief."""
    if withdrawn or successor:
        return withdrawn or "superseded"
    return "suspect" if doubt else "decayed" if band_of(confidence) == "decayed" else "active"


def _in_force(
    events: tuple[Event, ...], begun_by: tuple[EventKind, ...], ended_by: tuple[EventKind, ...]
) -> Event | None:
    """Return the last event that begins a condition, unless a later one has ended it."""
    for event in reversed(events):
        if event.kind in ended_by:
            return None
        if event.kind in begun_by:
            return event
    return None
