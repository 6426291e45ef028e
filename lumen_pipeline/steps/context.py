"""What the steps of one run share: its options, its clock, its models and its view of the evidence."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from operator import attrgetter
from typing import Literal

from lumen_pipeline.claims.llm.extraction import EXTRACT
from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.progress import counting
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.rows.topics import Summary
from lumen_pipeline.core.settings import Settings
from lumen_pipeline.core.settings.llm import BackendName
from lumen_pipeline.core.times import partition_of, utc_now
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.llm.session import Llm
from lumen_pipeline.models.suite import Models
from lumen_pipeline.sources.scan import ScanReport
from lumen_pipeline.steps.llm import llm_for_run
from lumen_pipeline.store.evidence import Evidence
from lumen_pipeline.store.evidence.imported import ImportedRepository
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.tables import Manifest, TableFiles

Discovery = Literal["when_due", "always", "never"]

LAST_DISCOVERY = ("topics", "discovery")  # a part that holds only a manifest, for its time
DISCOVERY_INTERVAL = timedelta(hours=12)
# Enough to fill a model's batches with texts of like length and to spread the cost of a check, yet little memory.
BATCH_MESSAGES = 4_000


def sort_key(row: Message | Summary) -> str:
    """Return a key that sorts by time. The conversation breaks ties, as a source without times has but one day."""
    return f"{row.said_at.isoformat(timespec='seconds')} {row.conversation_key}"


def time_of_key(key: str) -> datetime:
    return datetime.fromisoformat(key.partition(" ")[0])


@dataclass
class Scope:
    """The evidence as one run sees it: read once, and early in a large import only its newest part."""

    evidence: Evidence
    now: datetime
    since: str | None = None
    """The sort key of the oldest message that counts. None takes in everything."""
    _fingerprints: dict[str, str] = field(default_factory=dict, init=False)
    _said: dict[str, list[Message]] = field(default_factory=dict, init=False)

    def months(self) -> list[str]:
        """Return the partitions that hold messages, oldest first."""
        first = partition_of(time_of_key(self.since), self.now) if self.since else ""
        return [month for month in self._partitions if month >= first]

    @cached_property
    def _partitions(self) -> list[str]:
        return self.evidence.partitions(self.now)

    def includes(self, row: Message | Summary) -> bool:
        return not self.since or sort_key(row) >= self.cut(partition_of(row.said_at, self.now))

    def cut(self, month: str) -> str:
        """Return the sort key at which the month begins, if only a part of it counts. Otherwise an empty string."""
        return self.since if self.since and partition_of(time_of_key(self.since), self.now) == month else ""

    def fingerprint(self, month: str) -> str:
        if month not in self._fingerprints:
            whole = self.evidence.fingerprint(month, self.now)
            self._fingerprints[month] = content_hash(whole, cut) if (cut := self.cut(month)) else whole
        return self._fingerprints[month]

    def said_in(self, month: str) -> list[Message]:
        if month not in self._said:
            self._said[month] = list(filter(self.includes, self.evidence.read(month, self.now)))
        return self._said[month]

    def conversations(self, months: Collection[str]) -> list[Message]:
        """Return the whole of every conversation that touches the months, by conversation and position."""
        if not self.since and set(self.months()) <= set(months):
            return list(self._everything)
        found: dict[str, Message] = {}
        for month in months:
            keys = {message.conversation_key for message in self.said_in(month)}
            around = self.evidence.conversations(month, self.now)
            found |= {message.message_key: message for message in around if message.conversation_key in keys}
        return _in_order(found.values())

    @cached_property
    def _everything(self) -> list[Message]:
        return _in_order(message for month in self.months() for message in self.said_in(month))


@dataclass
class RunContext:
    """One run of the pipeline. Whoever makes it holds the run lock."""

    home: Home
    now: datetime = field(default_factory=utc_now)
    """Fixed at the start, so that a run which crosses the end of a month sees one set of partitions."""
    as_of: datetime | None = None
    discovery: Discovery = "when_due"
    all_months: bool = True
    """Build every month that holds evidence, whatever range the run was given."""
    reconcile: bool = False
    """Trust no manifest: derive and check every month again."""
    backend: BackendName | None = None
    max_cost: float | None = None
    """These two beat the settings under `[llm]`."""
    workers: bool = False
    """Have Celery workers run the models over the stale months first."""
    since: str | None = None
    """In every batch of a large import but the last, the sort key of the oldest message that it takes in."""
    scanned: ScanReport | None = None
    """What the scan of the sources found. They are not read again once it is set."""
    warnings: list[str] = field(default_factory=list, init=False)
    """For the user's eyes. Some name pages, and so topics, and are not logged."""
    page_warnings: list[str] = field(default_factory=list, init=False)
    """Those of the warnings that exporting the pages gave, which no later run would give again."""
    all_warnings: list[str] = field(default_factory=list, init=False)
    """The warnings with the notices that an earlier run has given, for a script that reads the JSON."""
    warned_of: list[str] = field(default_factory=list, init=False)
    """The names that were kept out of the warnings, since stderr may be a log. They go with the run's results."""
    seconds: dict[str, float] = field(default_factory=dict, init=False)
    """How long each stage took."""
    run_id: str | None = field(default=None, init=False)
    error: str | None = field(default=None, init=False)
    published: dict[str, int] = field(default_factory=dict, init=False)
    """The sizes of the store, once this run has swapped it in."""

    @cached_property
    def settings(self) -> Settings:
        return self.home.settings()

    @cached_property
    def models(self) -> Models:
        return Models(self.settings.models, ResultCache(self.home.cache))

    @cached_property
    def llm(self) -> Llm:
        return llm_for_run(self.home, self.settings.llm.overridden(self.backend, self.max_cost), self.models.results)

    @cached_property
    def scope(self) -> Scope:
        return Scope(Evidence(self.home), self.now, self.since)

    @property
    def files(self) -> TableFiles:
        return TableFiles(self.home)

    @property
    def clock(self) -> datetime:
        """The moment to which confidence decays."""
        return self.as_of or self.now

    @cached_property
    def setting_versions(self) -> dict[str, str]:
        """What an asset may name as deciding its rows, besides code and tables."""
        llm = self.llm.version(EXTRACT) if self.llm.serves("extract") else ""
        return {
            "user": content_hash(self.settings.user),
            "embedding_model": self.settings.models.embedding,
            "extractor": content_hash(self.models.version, llm),
            "imported_claims": ImportedRepository(self.home).fingerprint(),
        }

    def reset_scope(self) -> None:
        """Read the evidence anew when it is next needed."""
        vars(self).pop("scope", None)

    def begin_batch(self, since: str | None) -> None:
        """Start the next batch of a large import. Each is a run of its own; they share the scan and the models."""
        self.since, self.now, self.published = since, utc_now(), {}
        self.reset_scope()

    def is_discovery_due(self) -> bool:
        if self.discovery != "when_due":
            return self.discovery == "always"
        last = self.files.manifest(*LAST_DISCOVERY)
        return last is None or self.now - last.built_at >= DISCOVERY_INTERVAL

    def record_discovery(self) -> None:
        self.files.write(*LAST_DISCOVERY, {}, Manifest(inputs={}, rows=0, built_at=self.now))


def in_batches(months: Sequence[str], messages_in: Callable[[str], int]) -> Iterator[list[str]]:
    """Yield months to work on together, and count those that are done."""
    size = 0
    batch: list[str] = []
    with counting("Months", len(months)) as advance:
        for number, month in enumerate(months, start=1):
            batch.append(month)
            size += messages_in(month)
            if size >= BATCH_MESSAGES or number == len(months):
                yield batch
                advance(len(batch))
                batch, size = [], 0


def _in_order(messages: Iterable[Message]) -> list[Message]:
    return sorted(messages, key=attrgetter("conversation_key", "position"))
