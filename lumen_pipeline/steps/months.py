"""The monthly tables, and how they are kept in step with the evidence."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from lumen_pipeline.checks.findings import Finding
from lumen_pipeline.checks.suites import checks_for
from lumen_pipeline.claims.extract import extract_claims
from lumen_pipeline.progress import LOG_INTERVAL_SECONDS, note
from lumen_pipeline.rows.claims import Claim
from lumen_pipeline.rows.evidence import Message
from lumen_pipeline.rows.topics import Embedding, Summary
from lumen_pipeline.steps import llm_claims
from lumen_pipeline.steps.build import Build, Outcome, check
from lumen_pipeline.steps.imported_claims import imported_fingerprint, with_imported
from lumen_pipeline.steps.versions import code_version
from lumen_pipeline.store.manifests import Manifest
from lumen_pipeline.times import partition_of
from lumen_pipeline.topics.embeddings import embed_summaries
from lumen_pipeline.topics.summaries import summarize

Row = TypeVar("Row")


@dataclass(frozen=True)
class Monthly(Generic[Row]):
    name: str
    row_type: type[Row]
    version: str
    compute: Callable[[Build, str], Sequence[Row]]
    made_with: Callable[[Build, str], dict[str, str]] = lambda build, month: {}
    """What decides the rows, besides the evidence and the code."""
    upstream: "Monthly[Any] | None" = None
    stored: bool = True
    prepare: Callable[[Build, Collection[str], Collection[str]], set[str]] = lambda build, stale, built: set()
    """Work for all the stale months at once. It returns those of the built months that are worth building again."""

    def inputs(self, build: Build, month: str) -> dict[str, str]:
        return {"evidence": build.fingerprint(month), "code": self.version, **self.made_with(build, month)}

    def built(self, build: Build) -> list[str]:
        return build.tables.parts(self.name)

    def stale(self, build: Build, months: Collection[str]) -> list[str]:
        """Of the given months and all that were ever built, those that are not up to date."""
        return [month for month in sorted({*months, *self.built(build)}) if not self._is_current(build, month)]

    def _is_current(self, build: Build, month: str) -> bool:
        manifest = build.tables.current(self.name, month, self.inputs(build, month))
        return manifest is not None and (manifest.built_at == build.now or not build.reconcile)

    def read(self, build: Build, months: Collection[str]) -> list[Row]:
        if not self.stored:
            return [row for month in sorted(months) for row in self.compute(build, month)]
        return [row for month in sorted(months) for row in build.tables.read(self.name, month, self.row_type)]

    def current(self, build: Build) -> list[Row]:
        """The rows of every month that has been built, none of them out of date."""
        self.refresh(build, ())
        return self.read(build, self.built(build))

    def count(self, build: Build, month: str) -> int:
        manifest = build.tables.manifest(self.name, month)
        return manifest.rows if manifest else 0

    def refresh(self, build: Build, months: Collection[str], also: Collection[str] = ()) -> list[str]:
        """Build the stale months and return them.

        Months built earlier are caught up even if they were not asked for: otherwise a backfill of one range would
        publish them with quotes from messages since edited, or with another model's vectors.
        """
        stale = sorted({*self.stale(build, months), *also})
        if not stale:
            return []
        related: dict[type, Sequence[Any]] = {}
        if self.upstream:
            self.upstream.refresh(build, stale)
            related[self.upstream.row_type] = self.upstream.read(build, stale)
        computed = {month: self.compute(build, month) for month in _announced(stale)}
        check(self.name, {self.row_type: [row for rows in computed.values() for row in rows]}, related)
        passed = tuple(each.name for each in checks_for(self.row_type))
        for month, rows in computed.items():
            manifest = Manifest(inputs=self.inputs(build, month), rows=len(rows), checks=passed, built_at=build.now)
            build.tables.write(self.name, month, {self.row_type: rows} if self.stored else {}, manifest)
            build.rebuilt.append((self.name, month, len(rows)))
        return stale

    def materialize(self, build: Build, months: Collection[str]) -> Outcome:
        build.scan()
        wanted = {*months, *(build.evidence.partitions(build.now) if build.all_months else ())}
        stale = self.refresh(build, wanted, self.prepare(build, self.stale(build, wanted), self.built(build)))
        # A month has a manifest only if it passed, so the checks hold for those that were left alone too.
        findings = [Finding(each) for each in checks_for(self.row_type)]
        rows = sum(self.count(build, month) for month in self.built(build))
        return Outcome(rows, findings, {"months_built": len(stale), "months_up_to_date": len(wanted - {*stale})})


def _announced(months: Sequence[str]) -> Iterator[str]:
    """Say now and then which month is next. A bar would fight with those of the models."""
    noted = time.monotonic()
    for number, month in enumerate(months, start=1):
        if time.monotonic() - noted >= LOG_INTERVAL_SECONDS:
            noted = time.monotonic()
            note(f"  {month}: month {number} of {len(months)}")
        yield month


def _messages(build: Build, month: str) -> Sequence[Message]:
    return build.evidence.read(month, build.now)


def _summaries(build: Build, month: str) -> Sequence[Summary]:
    found = summarize(build.evidence.conversations(month, build.now))
    return [summary for summary in found if partition_of(summary.said_at, build.now) == month]


def _embeddings(build: Build, month: str) -> Sequence[Embedding]:
    return embed_summaries(SUMMARIES.read(build, [month]), build.models.embedder)


def _claims(build: Build, month: str) -> Sequence[Claim]:
    wanted = {message.message_key for message in _messages(build, month)}
    if build.llm.serves("extract"):
        return with_imported(build, month, llm_claims.claims_of(build, month, wanted))
    conversations = build.evidence.conversations(month, build.now)
    return with_imported(build, month, extract_claims(conversations, wanted, build.models.tagger, build.settings.user))


# The evidence is already a Parquet copy of the messages, so their months hold a manifest and nothing else.
MESSAGES = Monthly("messages", Message, code_version("sources"), _messages, stored=False)
SUMMARIES = Monthly("summaries", Summary, code_version("topics"), _summaries, upstream=MESSAGES)
EMBEDDINGS = Monthly(
    "embeddings",
    Embedding,
    code_version("topics"),
    _embeddings,
    made_with=lambda build, month: {"model": build.settings.models.embedding},
    upstream=SUMMARIES,
)
CLAIMS = Monthly(
    "extracted_claims",
    Claim,
    code_version("claims", "models"),
    _claims,
    made_with=lambda build, month: {
        "user": build.settings.user,
        "models": build.models.version,
        "imported": imported_fingerprint(build),
        **llm_claims.llm_inputs(build, month),
    },
    upstream=MESSAGES,
    prepare=llm_claims.prepare,
)

FOR_TOPICS: tuple[Monthly[Any], ...] = (MESSAGES, SUMMARIES, EMBEDDINGS)
EVERY_TABLE: tuple[Monthly[Any], ...] = (*FOR_TOPICS, CLAIMS)


def stale_months(build: Build, tables: Sequence[Monthly[Any]] = EVERY_TABLE) -> list[str]:
    """The months that a run must build for the tables to reflect all the evidence."""
    with_evidence = build.evidence.partitions(build.now)
    return sorted({month for table in tables for month in table.stale(build, with_evidence)})
