"""Investigation, as a step of the tick and on request."""

import re
from collections.abc import Sequence
from datetime import timedelta

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.findings import Finding, Investigation
from lumen_pipeline.core.rows.questions import Question
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.files import DownloadError, is_downloaded
from lumen_pipeline.reflection.faculty import Faculty, Upcoming
from lumen_pipeline.reflection.questions.material import question_id
from lumen_pipeline.reflection.questions.queue import named
from lumen_pipeline.reflection.questions.reading import read_questions
from lumen_pipeline.reflection.questions.shelves import PROPOSALS
from lumen_pipeline.reflection.research.agenda import Due, agenda
from lumen_pipeline.reflection.research.casebook import Casebook
from lumen_pipeline.reflection.tick import Tick
from lumen_pipeline.reflection.tiers import tier_for
from lumen_pipeline.sql import script
from lumen_pipeline.store.connection import fetch
from lumen_pipeline.store.erasure import Erasure
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.parquet import from_arrow
from lumen_pipeline.store.publish import PlainTable

AN_ID = re.compile(r"q[0-9a-f]{3,}")


def investigate_queue(tick: Tick, may_search: bool) -> list[Investigation]:
    """One tick's share of the queue."""
    book, mark, questions = Casebook(tick.home), _mark(tick), read_questions(tick.home, tick.now)
    due = agenda(questions, book.rows, mark, tick.now, may_search and tick.settings.search.is_on)
    rows = _work_through(tick, book, due, mark) if due else []
    still_open = {question.question_id for question in questions if question.status == "open"}
    book.prune(tick.now - timedelta(days=tick.settings.reflection.keep_days), still_open)
    _propose(tick.home, book)
    return rows


def investigate(tick: Tick, asked: str, web: bool | None = None) -> Investigation:
    """A question of the queue by its id, or any question in words. `web` forces or forbids a search."""
    from lumen_pipeline.reflection.research.inquiry import search_memory, search_web
    from lumen_pipeline.reflection.research.web.search import Web

    book = Casebook(tick.home)
    question = _find(tick, book, asked)
    row = search_memory(tick, book, question, _mark(tick))
    if web or (web is None and not row.is_close):
        row = search_web(tick, book, question, Web(tick.home))
    _propose(tick.home, book)
    return row


def _work_through(tick: Tick, book: Casebook, due: Sequence[Due], mark: str) -> list[Investigation]:
    from lumen_pipeline.reflection.research.inquiry import search_memory, search_web
    from lumen_pipeline.reflection.research.web.search import Web

    # The cache and the allowance go by the real clock, whatever date the tick is told.
    web, rows = Web(tick.home, unasked=True), []
    for each in due:
        question = each.question
        row = search_memory(tick, book, question, mark) if each.memory else book.rows[question.question_id]
        if each.web and not row.is_close:
            row = search_web(tick, book, question, web, tier_for(question.priority / 10))
        rows.append(row)
    return rows


def _find(tick: Tick, book: Casebook, asked: str) -> Question:
    from lumen_pipeline.sources.observations import fit_to_store

    text = " ".join(fit_to_store(asked, "user").split())
    if not text:
        raise LumenError("that is all Lumen's own output, and no question")
    known = {question.question_id: question for question in read_questions(tick.home, tick.now)}
    for key, row in book.rows.items():
        # Only a typed one can be taken up from here: of another, the kind is no longer known.
        if key == _typed_id(row.question):
            known.setdefault(key, Question(question_id=key, text=row.question, kind="own", raised_at=tick.now))
    if not AN_ID.fullmatch(text):
        same = (each for each in known.values() if _typed_id(each.text) == _typed_id(text))
        return next(same, Question(question_id=_typed_id(text), text=text, kind="own", raised_at=tick.now))
    return named(known.values(), text)


def _typed_id(text: str) -> str:
    return question_id("typed", text.casefold().rstrip("?. "))


def _mark(tick: Tick) -> str:
    return content_hash(list(tick.memory.sql(script("select_evidence_mark"))))


def _propose(home: Home, book: Casebook) -> None:
    if (proposals := book.proposals()) != PROPOSALS.read(home):
        PROPOSALS.write(home, proposals)


def _work(tick: Tick) -> int:
    if (tick.home.cache / "web").exists():
        from lumen_pipeline.reflection.research.web.cache import WebCache

        WebCache(tick.home, utc_now()).sweep()
    if _is_searchable(tick.home):
        try:
            investigate_queue(tick, tick.settings.search.unattended)
        except DownloadError as error:
            tick.warnings.append(f"{error}. Questions are looked into once it has been downloaded")
    else:
        tick.warnings.append("No question was looked into, as the store has no search index: `lumen run` builds it")
    return len(Casebook(tick.home).findings)


def _is_due(tick: Tick) -> bool:
    search = tick.settings.search
    rows = Casebook(tick.home).rows
    # As the last tick published them, which is cheaper than to form the queue.
    questions = from_arrow(Question, fetch(tick.home, "FROM questions ORDER BY rank"))
    due = agenda(questions, rows, _mark(tick), tick.now, search.is_on and search.unattended)
    return bool(due) and _is_searchable(tick.home) and _has_reranker()


def _has_reranker() -> bool:
    """Without it a tick can do nothing for the questions that are due, so they must not start one after another."""
    from lumen_pipeline.models.light import reranker

    return is_downloaded(reranker.MODEL)


def _is_searchable(home: Home) -> bool:
    """A store that another version of Lumen wrote may not be, and the other faculties can do without."""
    from lumen_pipeline.query.recall.catalogue import loader_of

    try:
        loader_of(home).current()
    except LumenError:
        return False
    return True


def _tables(home: Home, _: Upcoming | None) -> list[PlainTable]:
    book = Casebook(home)
    return [
        PlainTable("findings", Finding, book.findings),
        PlainTable("investigations", Investigation, list(book.rows.values())),
    ]


def _forget(home: Home, erasure: Erasure) -> None:
    book = Casebook(home)
    book.forget(erasure)
    _propose(home, book)


FACULTY = Faculty(
    name="findings",
    doing="Investigating questions",
    description="One row is what a web page says on an open question that the memory could not answer.",
    row_type=Finding,
    work=_work,
    is_due=_is_due,
    tables=_tables,
    forget=_forget,
)
