"""One belief while its evidence is replayed, and the versions that it leaves behind."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from datetime import date, datetime

from lumen_pipeline.beliefs.composition import ORIGIN_CREDIBILITY, SURE, Witnesses, credibility
from lumen_pipeline.beliefs.decay import Decay, band_of
from lumen_pipeline.beliefs.model import FrameDefinition
from lumen_pipeline.beliefs.revision import DOUBT, standing
from lumen_pipeline.beliefs.rulings import Muting
from lumen_pipeline.beliefs.standing import state_of
from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.beliefs import Belief, BeliefVersion
from lumen_pipeline.core.rows.claims import Claim

MAX_ENTRENCHMENT = 10


class Period:
    """A statement from its first claim until something supersedes it."""

    def __init__(self, first: Claim, frames: Mapping[str, FrameDefinition]) -> None:
        self.belief_id = "b" + content_hash("belief", first.claim_id, length=15)
        self.superseded_by: str | None = None
        self.doubted_by: set[str] = set()
        self.withdrawn = True
        """Whether the user has muted every claim so far."""
        self.vouched_until = datetime.min
        """Nothing said before the user confirmed it can retire it."""
        self._frames = frames
        self._contracted = True
        self._retracted_in: set[str] = set()
        self._begin(first)

    def _begin(self, first: Claim) -> None:
        self.versions: list[BeliefVersion] = []
        self._lead = first
        self._origin = first.origin
        self._valid_from = self._confirmed_at = first.said_at
        self._valid_to: datetime | None = None
        self._witnesses = Witnesses()
        self._stated_in: set[str] = set()
        self._days: set[date] = set()
        self._topics: Counter[str] = Counter()
        self._orphaned = True

    @property
    def retired(self) -> bool:
        return self.superseded_by is not None

    @property
    def entrenchment(self) -> int:
        """One point for each day on which a new conversation said it: a burst of chats is one occasion."""
        return min(MAX_ENTRENCHMENT, len(self._days))

    @property
    def credibility(self) -> float:
        return 1.0 if self._witnesses.confirmed else credibility(self._lead)

    @property
    def standing(self) -> float:
        return standing(self._witnesses.confidence, self.entrenchment, self.credibility)

    def is_retold_by(self, claim: Claim) -> bool:
        """Whether the claim is a summary of a conversation whose own words already support this belief."""
        return claim.origin == "summary" and claim.conversation_key in self._stated_in

    def retells_a_retraction(self, claim: Claim) -> bool:
        return claim.origin == "summary" and claim.conversation_key in self._retracted_in

    def confirm(
        self, claim: Claim, certainty: float, topic_id: str | None, orphaned: bool, muting: Muting | None
    ) -> None:
        """Contracted claims count only while there is no other, so that a contracted belief keeps its figures."""
        if muting == "contracted" and not self._contracted:
            return
        if muting != "contracted" and self._contracted:
            self._contracted = False
            self._begin(claim)
        if muting == "retracted":
            self._retracted_in.add(claim.conversation_key)
        self.withdrawn &= muting is not None
        self._orphaned &= orphaned
        if claim.conversation_key not in self._witnesses:
            self._days.add(claim.said_at.date())
        self._witnesses.hear(claim, certainty)
        self._confirmed_at = claim.said_at
        self._lead = max(self._lead, claim, key=credibility)
        self._origin = max(self._origin, claim.origin, key=ORIGIN_CREDIBILITY.__getitem__)
        if claim.origin != "summary":
            self._stated_in.add(claim.conversation_key)
        if topic_id is not None:
            self._topics[topic_id] += 1
        self.record(claim.said_at)

    def vouch(self, moment: datetime) -> None:
        self._witnesses.confirmed, self._orphaned, self._confirmed_at = True, False, moment
        self._days.add(moment.date())
        self.doubted_by.clear()
        self.record(moment)

    def supersede(self, successor: str, moment: datetime) -> None:
        self.superseded_by, self._valid_to = successor, moment
        self.record(moment)

    def record(self, moment: datetime) -> None:
        """Keep how the belief stands now. Several changes at one moment make one version."""
        if self.versions:
            last = self.versions.pop()
            if last.known_from < moment:
                self.versions.append(replace(last, known_to=moment))
        decay = self._frames[self._lead.frame].decay
        self.versions.append(
            BeliefVersion(
                belief_id=self.belief_id,
                known_from=moment,
                known_to=None,
                subject=self._lead.subject,
                statement=self._lead.statement,
                kind=self._lead.kind,
                origin=self._origin,
                frame=self._lead.frame,
                fresh_confidence=self._witnesses.confidence - (DOUBT if self.doubted_by else 0.0),
                decay_policy=decay.policy,
                decay_days=decay.days,
                decay_amount=decay.amount,
                entrenchment=self.entrenchment,
                witnesses=len(self._witnesses),
                valid_from=self._valid_from,
                valid_to=self._valid_to,
                last_confirmed_at=self._confirmed_at,
                superseded_by=self.superseded_by,
                topic_id=max(self._topics, key=self._topics.__getitem__, default=None),
                doubt="orphaned" if self._orphaned else None,
                sure=self._witnesses.confidence >= SURE,
            )
        )


def belief_at(version: BeliefVersion, clock: datetime) -> Belief:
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
    )
