"""The tables that are a function of all current claims. Each is derived anew in every run, from kept model results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.errors import LumenError
from lumen_pipeline.steps.context import Outcome, Rows, RunContext, check
from lumen_pipeline.steps.months import CLAIMS
from lumen_pipeline.store.expectations import Check, Finding, checks_for
from lumen_pipeline.store.tables import WHOLE, Manifest

Row = TypeVar("Row")


@dataclass(frozen=True, slots=True)
class Derived:
    tables: Rows
    related: Rows | None = None
    """Rows that the tables may point at, besides the claims."""
    warnings: Sequence[Finding] = ()
    journal: str | None = None
    claims: Sequence[Claim] | None = None
    """From the first table: the claims that it and all the later ones are about."""


@dataclass(frozen=True)
class Tail:
    name: str
    row_types: tuple[type, ...]
    version: str
    compute: Callable[[RunContext, list[Claim]], Derived]
    after: "Tail | None" = None
    warning_checks: tuple[Check, ...] = ()

    @property
    def checks(self) -> tuple[Check, ...]:
        return (*checks_for(*self.row_types), *self.warning_checks)

    def materialize(self, build: RunContext) -> Outcome:
        CLAIMS.refresh(build, ())
        inputs = self._inputs(build)
        claims = self.after.claims(build) if self.after else CLAIMS.current(build)
        derived = self.compute(build, claims)
        chosen: Rows = {} if derived.claims is None else {Claim: derived.claims}
        findings = check(self.name, derived.tables, {Claim: claims, **chosen, **(derived.related or {})})
        rows = len(derived.tables[self.row_types[0]])
        passed = tuple(finding.check.name for finding in findings)
        manifest = Manifest(
            inputs=inputs, rows=rows, checks=passed, built_at=build.now, as_of=build.clock, journal=derived.journal
        )
        build.write(self.name, WHOLE, {**derived.tables, **chosen}, manifest)
        return Outcome(rows, [*findings, *derived.warnings])

    def require(self, build: RunContext) -> Manifest:
        """Refuse rows that were derived from other claims, as happens when a later asset is materialized alone."""
        manifest = build.tables.current(self.name, WHOLE, self._inputs(build))
        if manifest is None:
            raise LumenError(f"{self.name} is missing or out of date: materialize it and the assets after it")
        return manifest

    def read(self, build: RunContext, row_type: type[Row]) -> list[Row]:
        return build.read(self.name, WHOLE, row_type)

    def claims(self, build: RunContext) -> list[Claim]:
        """The extracted claims, with those that the user has ruled on, as the first table chose them."""
        return self.after.claims(build) if self.after else self.read(build, Claim)

    def _inputs(self, build: RunContext) -> dict[str, str]:
        if self.after:
            return {"code": self.version, self.after.name: self.after.require(build).built_at.isoformat()}
        months = {month: CLAIMS.inputs(build, month) for month in CLAIMS.built(build)}
        settings = (build.settings.claims.model_dump(), build.settings.models.model_dump())
        return {"code": self.version, CLAIMS.name: content_hash(months), "settings": content_hash(settings)}
