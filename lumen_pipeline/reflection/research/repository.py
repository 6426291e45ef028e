"""The investigations and findings that a home keeps."""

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
MOST_DOUBLINGS = 5


@dataclass(frozen=True, slots=True)
class DueQuestion:
    question: Question
    memory: bool
    web: bool


class InvestigationRepository:
    """Whoever changes it holds the run lock."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self.rows = {row.question_id: row for row in INVESTIGATIONS.read(home)}
        self.findings = [finding for finding in FINDINGS.read(home) if finding.question_id in self.rows]

    def findings_on(self, question_id: str) -> list[Finding]:
        return [finding for finding in self.findings if finding.question_id == question_id]

    def record(self, row: Investigation, findings: Sequence[Finding] | None = None) -> None:
        """At once, so that a crash repeats no search. `findings` replace the question's earlier ones."""
        if findings is not None:
            self.findings = [*(each for each in self.findings if each.question_id != row.question_id), *findings]
            FINDINGS.write(self._home, self.findings)
        self.rows[row.question_id] = row
        INVESTIGATIONS.write(self._home, self.rows.values())

    def proposals(self) -> list[Proposal]:
        return [proposal for row in self.rows.values() if (proposal := self._proposal(row))]

    def prune(self, before: datetime, still_open: Set[str]) -> None:
        self._drop({key for key, row in self.rows.items() if row.investigated_at < before} - still_open)

    def forget(self, erasure: Erasure) -> None:
        """A question goes with all its findings, whichever of them holds the words."""
        rows: list[Investigation | Finding] = [*self.rows.values(), *self.findings]
        self._drop({row.question_id for row in rows if erasure.takes(row)})

    def _drop(self, question_ids: Set[str]) -> None:
        self.rows = {key: row for key, row in self.rows.items() if key not in question_ids}
        self.findings = [finding for finding in self.findings if finding.question_id in self.rows]
        # Investigations first: a finding that has lost its question is never read, and goes the next time.
        INVESTIGATIONS.discard(self._home, lambda row: row.question_id not in self.rows)
        FINDINGS.discard(self._home, lambda finding: finding.question_id not in self.rows)

    def _proposal(self, row: Investigation) -> Proposal | None:
        """The user's own words come before any page's, unless they only come near the question."""
        key, keys = row.question_id, row.message_keys
        finding = next((each for each in self.findings_on(key) if each.verdict == "verified"), None)
        if finding and not row.is_close:
            return Proposal(key, finding.statement, "web", finding.retrieved_at, finding.quote, finding.url, (), keys)
        if row.remembered and row.said_at:
            return Proposal(key, row.remembered, "memory", row.said_at, row.quote or "", None, row.belief_ids, keys)
        return None


def evidence_mark(tick: Tick) -> str:
    return content_hash(list(tick.memory.sql(script("select_evidence_mark"))))


def save_proposals(home: Home, book: InvestigationRepository) -> None:
    if (proposals := book.proposals()) != PROPOSALS.read(home):
        PROPOSALS.write(home, proposals)


def is_searchable(home: Home) -> bool:
    """A store that another version of Lumen wrote may not be, and the other faculties can do without."""
    from lumen_pipeline.query.recall.catalogue import loader_of

    try:
        loader_of(home).current()
    except LumenError:
        return False
    return True


def due_questions(
    questions: Sequence[Question], earlier: Mapping[str, Investigation], mark: str, now: datetime, may_search: bool
) -> list[DueQuestion]:
    """The questions come in the queue's order. One about the world is taken up wherever it stands."""
    due: list[DueQuestion] = []
    searches = 0
    for place, question in enumerate(each for each in questions if each.status == "open"):
        row = earlier.get(question.question_id)
        web = may_search and searches < MAX_SEARCHES_PER_TICK and may_be_sent(question) and _wants_search(row, now)
        searches += web
        memory = row is None or row.evidence_mark != mark
        if web or (memory and (place < LEADING or may_be_sent(question))):
            due.append(DueQuestion(question, memory, web))
    return due[:MAX_PER_TICK]


def may_be_sent(question: Question) -> bool:
    """Not one that a belief has raised, nor one in which Lumen quotes the user. Its words are screened as well."""
    quotes = question.kind != "own" and "“" in question.text
    return question.kind in ABOUT_THE_WORLD and not question.belief_ids and not quotes


def retry_time(outcome: WebOutcome, searches: int, now: datetime) -> datetime | None:
    wait = FIRST_WAITS.get(outcome)
    return now + wait * (1 << min(searches - 1, MOST_DOUBLINGS)) if wait else None


def _is_due(tick: Tick) -> bool:
    search = tick.settings.search
    rows = InvestigationRepository(tick.home).rows
    # As the last tick published them, which is cheaper than to form the queue.
    questions = from_arrow(Question, fetch(tick.home, "FROM questions ORDER BY rank"))
    due = due_questions(questions, rows, evidence_mark(tick), tick.now, search.is_on and search.unattended)
    return bool(due) and is_searchable(tick.home) and _has_reranker()


def _has_reranker() -> bool:
    """Without it a tick can do nothing for the questions that are due, so they must not start one after another."""
    from lumen_pipeline.models.light import reranker

    return is_downloaded(reranker.MODEL)


def _tables(home: Home, _: Upcoming | None) -> list[PlainTable]:
    book = InvestigationRepository(home)
    return [
        PlainTable("findings", Finding, book.findings),
        PlainTable("investigations", Investigation, list(book.rows.values())),
    ]


def _forget(home: Home, erasure: Erasure) -> None:
    book = InvestigationRepository(home)
    book.forget(erasure)
    save_proposals(home, book)


def _wants_search(row: Investigation | None, now: datetime) -> bool:
    if row is None:
        return True
    return not row.is_close and (row.web in (None, "off") or (row.retry_at is not None and row.retry_at <= now))


RESEARCH_TASK = ReflectionTask(is_due=_is_due, tables=_tables, forget=_forget)
