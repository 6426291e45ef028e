"""What the steps of one run share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Literal, TypeVar

from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.settings import Settings
from lumen_pipeline.core.settings.llm import BackendName
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.llm.session import Llm
from lumen_pipeline.models.suite import Models
from lumen_pipeline.sources.redaction import Changes
from lumen_pipeline.sources.scan import ScanReport, scan
from lumen_pipeline.steps.llm import llm_for_run
from lumen_pipeline.steps.scope import Scope
from lumen_pipeline.store.checks.findings import Check, Finding
from lumen_pipeline.store.evidence import Evidence
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.manifests import Manifest
from lumen_pipeline.store.tables import Tables

Row = TypeVar("Row")
Rows = Mapping[type, Sequence[Any]]
Discovery = Literal["when_due", "always", "never"]


@dataclass(frozen=True, slots=True)
class Outcome:
    """What a step reports. It goes to Dagster, so it holds counts and ids only."""

    rows: int
    findings: Sequence[Finding] = ()
    counts: Mapping[str, int] = field(default_factory=dict)
    warnings: Sequence[str] = ()


class CheckFailed(LumenError):
    def __init__(self, asset: str, findings: Sequence[Finding]) -> None:
        failed = "; ".join(f"{finding.check.name} ({finding})" for finding in findings if finding.blocks)
        super().__init__(f"{asset} failed a check, so nothing was published: {failed}")
        self.asset = asset
        self.findings = findings


@dataclass
class RunContext:
    home: Home
    now: datetime = field(default_factory=utc_now)
    """Fixed at the start, so that a run which crosses the end of a month sees one set of partitions."""
    as_of: datetime | None = None
    discovery: Discovery = "when_due"
    all_months: bool = False
    """Build every month that holds evidence, whatever range the run was given."""
    reconcile: bool = False
    """Trust no manifest: derive and check every month again."""
    backend: BackendName | None = None
    max_cost: float | None = None
    """These two beat the settings under `[llm]`."""
    workers: bool = False
    """Hand the stale months to Celery workers."""
    since: str | None = None
    """In every wave of a large import but the last, the place of the oldest message that it takes in."""
    rebuilt: list[tuple[str, str, int]] = field(default_factory=list, init=False)
    """The asset, month and number of rows of each partition that was built and is not reported yet."""
    warnings: list[str] = field(default_factory=list, init=False)
    """For the user's eyes. Some name pages, and so topics, and are not logged."""
    page_warnings: list[str] = field(default_factory=list, init=False)
    """Those of the warnings that exporting the pages gave, which no later run would give again."""
    seconds: dict[str, float] = field(default_factory=dict, init=False)
    """How long each stage took."""
    run_id: str | None = field(default=None, init=False)
    error: str | None = field(default=None, init=False)
    published: dict[str, int] = field(default_factory=dict, init=False)
    """The sizes of the store, once this run has swapped it in."""
    _scan: ScanReport | None = field(default=None, init=False)
    _scope: Scope | None = field(default=None, init=False)
    _rows: dict[tuple[str, str, type], list[Any]] = field(default_factory=dict, init=False)

    @cached_property
    def settings(self) -> Settings:
        return self.home.settings()

    @cached_property
    def models(self) -> Models:
        return Models(self.settings.models, ResultCache(self.home.cache))

    @cached_property
    def llm(self) -> Llm:
        return llm_for_run(self.home, self.settings.llm.overridden(self.backend, self.max_cost), self.models.results)

    @property
    def evidence(self) -> Evidence:
        return Evidence(self.home)

    @property
    def tables(self) -> Tables:
        return Tables(self.home)

    @property
    def clock(self) -> datetime:
        """The moment to which confidence decays."""
        return self.as_of or self.now

    def scan(self) -> ScanReport:
        """Bring what changed in the sources into the evidence, once a run."""
        if self._scan is None:
            self._scan = scan(self.home, self.now, self._scrub_secrets)
            self._scope = None
        return self._scan

    def _scrub_secrets(self, changes: Changes) -> None:
        from lumen_pipeline.maintenance.forget.purge import (
            scrub_secrets,  # it loads every faculty, and is seldom needed
        )

        scrub_secrets(self.home, changes)

    @property
    def scope(self) -> Scope:
        self._scope = self._scope or Scope(self.evidence, self.now, self.since)
        return self._scope

    def messages(self) -> list[Message]:
        """Every conversation that the run takes in, whole, by conversation and position."""
        return self.scope.conversations(self.scope.months())

    def read(self, asset: str, part: str, row_type: type[Row]) -> list[Row]:
        """Several steps need the same rows, and only the first of them reads the file."""
        if (asset, part, row_type) not in self._rows:
            self._rows[asset, part, row_type] = self.tables.read(asset, part, row_type)
        return list(self._rows[asset, part, row_type])

    def write(self, asset: str, part: str, tables: Rows, manifest: Manifest) -> None:
        self.tables.write(asset, part, tables, manifest)
        self._rows |= {(asset, part, row_type): list(rows) for row_type, rows in tables.items()}

    def begin_wave(self, since: str | None) -> None:
        """Each wave is a run of its own. They share the scan and the loaded models."""
        self.since, self.now, self._scope, self.published = since, utc_now(), None, {}


def check(asset: str, tables: Rows, related: Rows, only: Sequence[Check] | None = None) -> list[Finding]:
    """Run the tables' suites, and raise if one fails. Steps call this before they write."""
    from lumen_pipeline.store.checks.validate import validate  # Great Expectations takes seconds to import

    findings = validate(tables, related, only)
    if any(finding.blocks for finding in findings):
        raise CheckFailed(asset, findings)
    return findings
