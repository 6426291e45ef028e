"""The stored investigations and findings of a home, and which questions are due for another one.

Every publish imports this module, so it leaves the reranker and the web client to `service`.
"""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from datetime import datetime, timedelta

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.files import is_downloaded
from lumen_pipeline.reflection.questions.rows import PROPOSALS, Proposal, Question
from lumen_pipeline.reflection.research.rows import Finding, Investigation, WebOutcome
from lumen_pipeline.reflection.state import ParquetTable
from lumen_pipeline.reflection.tick import ReflectionTask, Tick
from lumen_pipeline.sql import script
from lumen_pipeline.steps.publishing import Upcoming
from lumen_pipeline.store.connection import fetch
from lumen_pipeline.store.erasure import Erasure
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.parquet import from_arrow
from lumen_pipeline.store.publish import PlainTable

INVESTIGATIONS = ParquetTable("investigations", Investigation)
FINDINGS = ParquetTable("findings", Finding)

LEADING = 10
MAX_PER_TICK, MAX_SEARCHES_PER_TICK = 20, 2  # in one tick
ABOUT_THE_WORLD = ("goal", "own", "follow_up")  # or may be. Every other kind asks about the user
FIRST_WAITS: dict[WebOutcome, timedelta] = {
    "limited": timedelta(minutes=10),
    "failed": timedelta(hours=1),
    "nothing": timedelta(days=7),
}
MAX_DOUBLINGS = 5


@dataclass(frozen=True, slots=True)
class DueQuestion:
    """A question to look into, and where."""

    question: Question
    memory: bool
    web: bool


class InvestigationRepository:
    """The latest investigation of each question, with its findings. Writers hold the run lock."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self.rows = {row.question_id: row for row in INVESTIGATIONS.read(home)}
        self.findings = [finding for finding in FINDINGS.read(home) if finding.question_id in self.rows]

    def findings_on(self, question_id: str) -> list[Finding]:
        return [finding for finding in self.findings if finding.question_id == question_id]

    def record(self, row: Investigation, findings: Sequence[Finding] | None = None) -> None:
        """Store an investigation at once, so that a crash repeats no search. `findings` replace the earlier ones."""
        if findings is not None:
            self.findings = [*(each for each in self.findings if each.question_id != row.question_id), *findings]
            FINDINGS.write(self._home, self.findings)
        self.rows[row.question_id] = row
        INVESTIGATIONS.write(self._home, self.rows.values())

    def proposals(self) -> list[Proposal]:
        return [proposal for row in self.rows.values() if (proposal := self._proposal(row))]

    def prune(self, before: datetime, still_open: Set[str]) -> None:
        """Delete old investigations, unless their questions are still open."""
        self._drop({key for key, row in self.rows.items() if row.investigated_at < before} - still_open)

    def forget(self, erasure: Erasure) -> None:
        """Delete an investigation with all its findings if any of them holds forgotten text."""
        rows: list[Investigation | Finding] = [*self.rows.values(), *self.findings]
        self._drop({row.question_id for row in rows if erasure.takes(row)})

    def _drop(self, question_ids: Set[str]) -> None:
        self.rows = {key: row for key, row in self.rows.items() if key not in question_ids}
        self.findings = [finding for finding in self.findings if finding.question_id in self.rows]
        # Investigations first: a finding that has lost its question is never read, and goes the next time.
        INVESTIGATIONS.discard(self._home, lambda row: row.question_id not in self.rows)
        FINDINGS.discard(self._home, lambda finding: finding.question_id not in self.rows)

    def _proposal(self, row: Investigation) -> Proposal | None:
        """Return the answer to suggest: the user's words if they fit well, else a page's, else their nearest."""
        key, keys = row.question_id, row.message_keys
        finding = next((each for each in self.findings_on(key) if each.verdict == "verified"), None)
        if finding and not row.is_close:
            return Proposal(key, finding.statement, "web", finding.retrieved_at, finding.quote, finding.url, (), keys)
        if row.remembered and row.said_at:
            return Proposal(key, row.remembered, "memory", row.said_at, row.quote or "", None, row.belief_ids, keys)
        return None


def evidence_mark(tick: Tick) -> str:
    """Return a hash of the searchable memory. When it changes, the memory is searched again."""
    return content_hash(list(tick.memory.sql(script("select_evidence_mark"))))


def save_proposals(home: Home, repository: InvestigationRepository) -> None:
    """Hand the suggested answers to the question queue."""
    if (proposals := repository.proposals()) != PROPOSALS.read(home):
        PROPOSALS.write(home, proposals)


def is_searchable(home: Home) -> bool:
    """Return True if the store has a usable search index. One from another version of Lumen may not."""
    from lumen_pipeline.query.recall.catalogue import loader_of

    try:
        loader_of(home).current()
    except LumenError:
        return False
    return True


def due_questions(
    questions: Sequence[Question], earlier: Mapping[str, Investigation], mark: str, now: datetime, may_search: bool
) -> list[DueQuestion]:
    """Return one tick's share of the ranked questions: the leading ones, and any about the world."""
    due: list[DueQuestion] = []
    searches = 0
    for rank, question in enumerate(each for each in questions if each.status == "open"):
        row = earlier.get(question.question_id)
        web = may_search and searches < MAX_SEARCHES_PER_TICK and may_be_sent(question) and _wants_search(row, now)
        searches += web
        memory = row is None or row.evidence_mark != mark
        if web or (memory and (rank < LEADING or may_be_sent(question))):
            due.append(DueQuestion(question, memory, web))
    return due[:MAX_PER_TICK]


def may_be_sent(question: Question) -> bool:
    """Return True if the question may go to the web: no belief raised it, and it does not quote the user.

    `PrivacyFilter` then checks its words as well.
    """
    quotes = question.kind != "own" and "“" in question.text
    return question.kind in ABOUT_THE_WORLD and not question.belief_ids and not quotes


def retry_time(outcome: WebOutcome, searches: int, now: datetime) -> datetime | None:
    """Return when to search again, or None for never. The wait doubles each time that the outcome repeats."""
    wait = FIRST_WAITS.get(outcome)
    return now + wait * (1 << min(searches - 1, MAX_DOUBLINGS)) if wait else None


def _is_due(tick: Tick) -> bool:
    search = tick.settings.search
    rows = InvestigationRepository(tick.home).rows
    # As the last tick published them, which is cheaper than to form the queue.
    questions = from_arrow(Question, fetch(tick.home, "FROM questions ORDER BY rank"))
    due = due_questions(questions, rows, evidence_mark(tick), tick.now, search.is_on and search.unattended)
    return bool(due) and is_searchable(tick.home) and _has_reranker()


def _has_reranker() -> bool:
    """Return True if the reranker is downloaded. Without it, due questions must not start tick after tick."""
    from lumen_pipeline.models.light import reranker

    return is_downloaded(reranker.MODEL)


def _tables(home: Home, _: Upcoming | None) -> list[PlainTable]:
    repository = InvestigationRepository(home)
    return [
        PlainTable("findings", Finding, repository.findings),
        PlainTable("investigations", Investigation, list(repository.rows.values())),
    ]


def _forget(home: Home, erasure: Erasure) -> None:
    repository = InvestigationRepository(home)
    repository.forget(erasure)
    save_proposals(home, repository)


def _wants_search(row: Investigation | None, now: datetime) -> bool:
    if row is None:
        return True
    return not row.is_close and (row.web in (None, "off") or (row.retry_at is not None and row.retry_at <= now))


RESEARCH_TASK = ReflectionTask(is_due=_is_due, tables=_tables, forget=_forget)
