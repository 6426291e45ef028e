"""What the steps of one run share."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Literal, TypeVar

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.progress import LOG_INTERVAL_SECONDS, note_progress
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.rows.topics import Summary
from lumen_pipeline.core.settings import Settings
from lumen_pipeline.core.settings.llm import BackendName
from lumen_pipeline.core.times import partition_of, utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.llm.session import Llm
from lumen_pipeline.models.suite import Models
from lumen_pipeline.sources.redaction import Changes
from lumen_pipeline.sources.scan import ScanReport, scan
from lumen_pipeline.steps.llm import llm_for_run
from lumen_pipeline.store.evidence import Evidence
from lumen_pipeline.store.expectations import Check, Finding
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.tables import Manifest, Tables


def sort_key(row: Message | Summary) -> str:
    """Sorts by time. The conversation breaks ties, since a source without times puts everything on one day."""
    return f"{row.said_at.isoformat(timespec='seconds')} {row.conversation_key}"


def time_of_key(place: str) -> datetime:
    return datetime.fromisoformat(place.partition(" ")[0])


@dataclass
class Scope:
    evidence: Evidence
    now: datetime
    since: str | None = None
    """The place of the oldest message that counts. None takes in everything."""
    _fingerprints: dict[str, str] = field(default_factory=dict, init=False)
    _said: dict[str, list[Message]] = field(default_factory=dict, init=False)

    def months(self) -> list[str]:
        """The partitions that hold messages, oldest first."""
        first = partition_of(time_of_key(self.since), self.now) if self.since else ""
        return [month for month in self.evidence.partitions(self.now) if month >= first]

    def cut(self, month: str) -> str:
        """Where the month begins, if only a part of it counts. Otherwise empty."""
        return self.since if self.since and partition_of(time_of_key(self.since), self.now) == month else ""

    def fingerprint(self, month: str) -> str:
        if month not in self._fingerprints:
            whole = self.evidence.fingerprint(month, self.now)
            self._fingerprints[month] = content_hash(whole, cut) if (cut := self.cut(month)) else whole
        return self._fingerprints[month]

    def said_in(self, month: str) -> list[Message]:
        if month not in self._said:
            messages, cut = self.evidence.read(month, self.now), self.cut(month)
            self._said[month] = [message for message in messages if sort_key(message) >= cut] if cut else messages
        return self._said[month]

    def conversations(self, months: Collection[str]) -> list[Message]:
        """The whole of every conversation that touches the months, by conversation and position."""
        if not self.since and set(self.months()) <= set(months):
            return _in_order(message for month in months for message in self.said_in(month))
        found: dict[str, Message] = {}
        for month in months:
            keys = {message.conversation_key for message in self.said_in(month)}
            around = self.evidence.conversations(month, self.now)
            found |= {message.message_key: message for message in around if message.conversation_key in keys}
        return _in_order(found.values())


def _in_order(messages: Iterable[Message]) -> list[Message]:
    return sorted(messages, key=lambda message: (message.conversation_key, message.position))


# Enough to fill a model's batches with texts of like length and to spread the cost of a check, yet little memory.
BATCH_MESSAGES = 4_000


def in_batches(months: Sequence[str], messages_in: Callable[[str], int]) -> Iterator[list[str]]:
    """Says now and then which month is next. A bar would fight with those of the models."""
    noted, size = time.monotonic(), 0
    batch: list[str] = []
    for number, month in enumerate(months, start=1):
        if not batch and time.monotonic() - noted >= LOG_INTERVAL_SECONDS:
            noted = time.monotonic()
            note_progress(f"{month}: month {number} of {len(months)}")
        batch.append(month)
        size += messages_in(month)
        if size >= BATCH_MESSAGES or number == len(months):
            yield batch
            batch, size = [], 0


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
    from lumen_pipeline.store.validation import validate  # Great Expectations takes seconds to import

    findings = validate(tables, related, only)
    if any(finding.blocks for finding in findings):
        raise CheckFailed(asset, findings)
    return findings
