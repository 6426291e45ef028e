"""The tables that are a function of all current claims. Each is derived anew in every run, from kept model results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from lumen_pipeline.beliefs.frames import load_frames
from lumen_pipeline.beliefs.replay import replay
from lumen_pipeline.checks.findings import Check, Finding
from lumen_pipeline.checks.suites import checks_for
from lumen_pipeline.checks.warnings import CLAIM_YIELD, LANGUAGE, foreign_text, low_yield
from lumen_pipeline.claims.contradict import find_conflicts
from lumen_pipeline.claims.deduplicate import deduplicate
from lumen_pipeline.claims.language import unserved
from lumen_pipeline.claims.verify import verify_claims
from lumen_pipeline.errors import LumenError
from lumen_pipeline.ids import digest
from lumen_pipeline.rows.beliefs import Belief, BeliefVersion, Contradiction, Support
from lumen_pipeline.rows.claims import Claim, Conflict, Grouping, Verification
from lumen_pipeline.rows.pages import Synthesis
from lumen_pipeline.rows.topics import Topic
from lumen_pipeline.steps.build import Build, Outcome, Rows, check
from lumen_pipeline.steps.months import CLAIMS, MESSAGES
from lumen_pipeline.steps.topics import read_topics
from lumen_pipeline.steps.versions import code_version
from lumen_pipeline.store.manifests import Manifest
from lumen_pipeline.store.tables import WHOLE
from lumen_pipeline.synthesis.compose import compose_pages

Row = TypeVar("Row")


@dataclass(frozen=True, slots=True)
class Derived:
    tables: Rows
    related: Rows | None = None
    """Rows that the tables may point at, besides the claims."""
    warnings: Sequence[Finding] = ()


@dataclass(frozen=True)
class Tail:
    name: str
    row_types: tuple[type, ...]
    version: str
    compute: Callable[[Build, list[Claim]], Derived]
    after: "Tail | None" = None
    warning_checks: tuple[Check, ...] = ()

    @property
    def checks(self) -> tuple[Check, ...]:
        return (*checks_for(*self.row_types), *self.warning_checks)

    def materialize(self, build: Build) -> Outcome:
        claims = CLAIMS.current(build)
        inputs = self._inputs(build)
        derived = self.compute(build, claims)
        findings = check(self.name, derived.tables, {Claim: claims, **(derived.related or {})})
        rows = len(derived.tables[self.row_types[0]])
        passed = tuple(finding.check.name for finding in findings)
        manifest = Manifest(inputs=inputs, rows=rows, checks=passed, built_at=build.now, as_of=build.clock)
        build.tables.write(self.name, WHOLE, derived.tables, manifest)
        return Outcome(rows, [*findings, *derived.warnings])

    def require(self, build: Build) -> Manifest:
        """Refuse rows that were derived from other claims, as happens when a later asset is materialized alone."""
        manifest = build.tables.current(self.name, WHOLE, self._inputs(build))
        if manifest is None:
            raise LumenError(f"{self.name} is missing or out of date: materialize it and the assets after it")
        return manifest

    def read(self, build: Build, row_type: type[Row]) -> list[Row]:
        return build.tables.read(self.name, WHOLE, row_type)

    def _inputs(self, build: Build) -> dict[str, str]:
        if self.after:
            return {"code": self.version, self.after.name: self.after.require(build).built_at.isoformat()}
        months = {month: CLAIMS.inputs(build, month) for month in CLAIMS.built(build)}
        settings = (build.settings.claims.model_dump(), build.settings.models.model_dump())
        return {"code": self.version, CLAIMS.name: digest(months), "settings": digest(settings)}


def _deduplicate(build: Build, claims: list[Claim]) -> Derived:
    return Derived({Grouping: deduplicate(claims, build.models.embedder, build.models.pairs, build.settings.claims)})


def _verify(build: Build, claims: list[Claim]) -> Derived:
    # A message's context may lie in a month that is not built, and the verdict must not depend on that.
    verdicts = verify_claims(claims, build.evidence.read_all(), build.models.reader, build.settings.user)
    read = MESSAGES.read(build, CLAIMS.built(build))
    warnings = [low_yield(read, _verified(claims, verdicts)), foreign_text(unserved(read))]
    return Derived({Verification: verdicts}, warnings=warnings)


def _contradict(build: Build, claims: list[Claim]) -> Derived:
    verified = _verified(claims, VERIFICATIONS.read(build, Verification))
    groupings, models = GROUPINGS.read(build, Grouping), build.models
    return Derived(
        {Conflict: find_conflicts(verified, groupings, models.embedder, models.pairs, build.settings.claims)}
    )


def _believe(build: Build, claims: list[Claim]) -> Derived:
    topics = read_topics(build)
    found = replay(
        claims,
        GROUPINGS.read(build, Grouping),
        VERIFICATIONS.read(build, Verification),
        CONFLICTS.read(build, Conflict),
        load_frames(build.home.root / "frames.lm"),
        topics.topic_of_message(),
        build.clock,
    )
    return Derived(
        {
            Belief: found.beliefs,
            Support: found.supports,
            Contradiction: found.contradictions,
            BeliefVersion: found.history,
        },
        related={Topic: topics.topics},
    )


def _compose(build: Build, claims: list[Claim]) -> Derived:
    topics = read_topics(build)
    beliefs, supports = BELIEFS.read(build, Belief), BELIEFS.read(build, Support)
    contradictions = BELIEFS.read(build, Contradiction)
    pages = compose_pages(build.home, topics.topics, topics.edges, beliefs, claims, supports, contradictions)
    return Derived({Synthesis: pages})


def _verified(claims: Sequence[Claim], verdicts: Sequence[Verification]) -> list[Claim]:
    passed = {row.claim_id for row in verdicts if row.verdict == "verified"}
    return [claim for claim in claims if claim.claim_id in passed]


GROUPINGS = Tail("deduplicated_claims", (Grouping,), CLAIMS.version, _deduplicate)
VERIFICATIONS = Tail("verified_claims", (Verification,), CLAIMS.version, _verify, GROUPINGS, (CLAIM_YIELD, LANGUAGE))
CONFLICTS = Tail("contradictions", (Conflict,), CLAIMS.version, _contradict, VERIFICATIONS)
BELIEFS = Tail("beliefs", (Belief, Support, Contradiction, BeliefVersion), code_version("beliefs"), _believe, CONFLICTS)
SYNTHESES = Tail("syntheses", (Synthesis,), code_version("synthesis"), _compose, BELIEFS)
