"""The monthly tables, and how they are kept in step with the evidence."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from lumen_pipeline.claims.extraction import extract_claims
from lumen_pipeline.claims.tagging import find_voices
from lumen_pipeline.core.rows.claims import Claim, VoiceSpan
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.rows.topics import Embedding, Summary
from lumen_pipeline.core.times import partition_of
from lumen_pipeline.steps import llm_claims
from lumen_pipeline.steps.context import Outcome, Rows, RunContext, check, in_batches, sort_key
from lumen_pipeline.steps.imported_claims import imported_fingerprint, with_imported
from lumen_pipeline.steps.versions import code_version
from lumen_pipeline.store.expectations import Finding, checks_for
from lumen_pipeline.store.tables import Manifest
from lumen_pipeline.topics.embeddings import embed_summaries
from lumen_pipeline.topics.summaries import summarize

Row = TypeVar("Row")
Extra = TypeVar("Extra")
Dated = TypeVar("Dated", Summary, Claim, VoiceSpan)

SINCE = "since"  # an input of the month in which a wave begins


@dataclass(frozen=True)
class Monthly(Generic[Row]):
    name: str
    row_type: type[Row]
    version: str
    compute: Callable[[RunContext, Sequence[str]], Mapping[str, Sequence[Row]]]
    """The rows of each of the months. Those of one never depend on which others are asked for."""
    made_with: Callable[[RunContext, str], dict[str, str]] = lambda build, month: {}
    """What decides the rows, besides the evidence and the code."""
    upstream: "Monthly[Any] | None" = None
    stored: bool = True
    prepare: Callable[[RunContext, Collection[str], Collection[str]], set[str]] = lambda build, stale, built: set()
    """Work for all the stale months at once. It returns those of the built months that are worth building again."""
    bulky: bool = False
    """Its rows are not held in memory once they are written."""
    extras: Mapping[type, Callable[[RunContext, Sequence[str]], Mapping[str, Sequence[Any]]]] = field(
        default_factory=dict
    )
    """Rows of other types that each month holds under the same manifest, with what computes them."""

    def inputs(self, build: RunContext, month: str) -> dict[str, str]:
        part = {SINCE: cut} if (cut := build.scope.cut(month)) else {}
        return {
            "evidence": build.scope.fingerprint(month),
            "code": self.version,
            **part,
            **self.made_with(build, month),
        }

    def built(self, build: RunContext) -> list[str]:
        return build.tables.parts(self.name)

    def stale(self, build: RunContext, months: Collection[str]) -> list[str]:
        """Of the given months and all that were ever built, those that are not up to date."""
        return [month for month in sorted({*months, *self.built(build)}) if not self._is_current(build, month)]

    def _is_current(self, build: RunContext, month: str) -> bool:
        manifest = build.tables.current(self.name, month, self.inputs(build, month))
        return manifest is not None and (manifest.built_at == build.now or not build.reconcile)

    def read(self, build: RunContext, months: Collection[str]) -> list[Row]:
        if not self.stored:
            return [row for rows in self.compute(build, sorted(months)).values() for row in rows]
        read = build.tables.read if self.bulky else build.read
        return [row for month in sorted(months) for row in read(self.name, month, self.row_type)]

    def current(self, build: RunContext) -> list[Row]:
        """The rows of every month that has been built, none of them out of date."""
        self.refresh(build, ())
        return self.read(build, self.built(build))

    def current_extra(self, build: RunContext, row_type: type[Extra]) -> list[Extra]:
        """Like `current`, for one of the `extras`."""
        self.refresh(build, ())
        return [row for month in self.built(build) for row in build.read(self.name, month, row_type)]

    def count(self, build: RunContext, month: str) -> int:
        manifest = build.tables.manifest(self.name, month)
        return manifest.rows if manifest else 0

    def refresh(self, build: RunContext, months: Collection[str], also: Collection[str] = ()) -> list[str]:
        """Build the stale months and return them.

        Months built earlier are caught up even if they were not asked for: otherwise a backfill of one range would
        publish them with quotes from messages since edited, or with another model's vectors.
        """
        stale = sorted({*self.stale(build, months), *also})
        if stale and self.upstream:
            self.upstream.refresh(build, stale)
        for batch in in_batches(stale, lambda month: len(build.scope.said_in(month))):
            self._build(build, batch)
        return stale

    def _build(self, build: RunContext, months: Sequence[str]) -> None:
        related: Rows = {self.upstream.row_type: self.upstream.read(build, months)} if self.upstream else {}
        computed = self.compute(build, months)
        tables = {self.row_type: computed} | {kind: compute(build, months) for kind, compute in self.extras.items()}
        every = {kind: [row for rows in by_month.values() for row in rows] for kind, by_month in tables.items()}
        check(self.name, every, related)
        passed = tuple(each.name for each in checks_for(self.row_type))
        write = build.tables.write if self.bulky else build.write
        for month, rows in computed.items():
            manifest = Manifest(inputs=self.inputs(build, month), rows=len(rows), checks=passed, built_at=build.now)
            of_month = {kind: by_month[month] for kind, by_month in tables.items()}
            write(self.name, month, of_month if self.stored else {}, manifest)
            build.rebuilt.append((self.name, month, len(rows)))

    def materialize(self, build: RunContext, months: Collection[str]) -> Outcome:
        build.scan()
        wanted = {*months, *(build.scope.months() if build.all_months else ())}
        stale = self.refresh(build, wanted, self.prepare(build, self.stale(build, wanted), self.built(build)))
        # A month has a manifest only if it passed, so the checks hold for those that were left alone too.
        findings = [Finding(each) for each in checks_for(self.row_type)]
        rows = sum(self.count(build, month) for month in self.built(build))
        return Outcome(rows, findings, {"months_built": len(stale), "months_up_to_date": len(wanted - {*stale})})


def _messages(build: RunContext, months: Sequence[str]) -> dict[str, list[Message]]:
    return {month: build.scope.said_in(month) for month in months}


def _summaries(build: RunContext, months: Sequence[str]) -> dict[str, list[Summary]]:
    found = _by_month(build, months, summarize(build.scope.conversations(months)))
    cuts = {month: build.scope.cut(month) for month in months}
    return {month: [row for row in rows if sort_key(row) >= cuts[month]] for month, rows in found.items()}


def _embeddings(build: RunContext, months: Sequence[str]) -> dict[str, list[Embedding]]:
    found = iter(embed_summaries(SUMMARIES.read(build, months), build.models.embedder))
    return {month: [next(found) for _ in SUMMARIES.read(build, [month])] for month in sorted(months)}


def _claims(build: RunContext, months: Sequence[str]) -> dict[str, list[Claim]]:
    wanted = {month: {message.message_key for message in build.scope.said_in(month)} for month in months}
    if build.llm.serves("extract"):
        found = {month: llm_claims.claims_of(build, month, keys) for month, keys in wanted.items()}
    else:
        every = set().union(*wanted.values())
        claims = extract_claims(build.scope.conversations(months), every, build.models, build.settings.user)
        found = dict(_by_month(build, months, claims))
    build.models.writer.unload()
    return {month: with_imported(build, month, claims) for month, claims in found.items()}


def _voices(build: RunContext, months: Sequence[str]) -> dict[str, list[VoiceSpan]]:
    wanted = {message.message_key for month in months for message in build.scope.said_in(month)}
    return _by_month(build, months, find_voices(build.scope.conversations(months), wanted, build.models.tagger))


def _by_month(build: RunContext, months: Sequence[str], rows: Iterable[Dated]) -> dict[str, list[Dated]]:
    found: dict[str, list[Dated]] = {month: [] for month in months}
    for row in rows:
        if (month := partition_of(row.said_at, build.now)) in found:
            found[month].append(row)
    return found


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
    bulky=True,
)
CLAIMS = Monthly(
    "extracted_claims",
    Claim,
    code_version("claims", "language", "models"),
    _claims,
    made_with=lambda build, month: {
        "user": build.settings.user,
        "models": build.models.version,
        "imported": imported_fingerprint(build),
        **llm_claims.llm_inputs(build, month),
    },
    upstream=MESSAGES,
    prepare=llm_claims.prepare,
    extras={VoiceSpan: _voices},
)

FOR_TOPICS: tuple[Monthly[Any], ...] = (MESSAGES, SUMMARIES, EMBEDDINGS)
EVERY_TABLE: tuple[Monthly[Any], ...] = (*FOR_TOPICS, CLAIMS)


def stale_months(build: RunContext, tables: Sequence[Monthly[Any]] = EVERY_TABLE) -> list[str]:
    """The months that a run must build for the tables to reflect all the evidence."""
    with_evidence = build.scope.months()
    return sorted({month for table in tables for month in table.stale(build, with_evidence)})
