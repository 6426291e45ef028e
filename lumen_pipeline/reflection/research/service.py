"""Investigate questions, in a tick or on request, and store what came of it.

Searching the memory needs no LLM: a small reranker judges what recall finds.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from lumen_pipeline.beliefs.model import RETIRED
from lumen_pipeline.claims.verification import NAME
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.files import DownloadError
from lumen_pipeline.models.light.reranker import relevance
from lumen_pipeline.query.memory import GroundedBelief, Memory
from lumen_pipeline.query.recall.hits import Hit
from lumen_pipeline.reflection.grammar import is_past, parse, stems
from lumen_pipeline.reflection.questions.beliefs import question_id
from lumen_pipeline.reflection.questions.queue import find_question, read_questions
from lumen_pipeline.reflection.questions.rows import Question
from lumen_pipeline.reflection.research.findings import Research, research, sentence_spans
from lumen_pipeline.reflection.research.providers import site_of
from lumen_pipeline.reflection.research.repository import (
    ABOUT_THE_WORLD,
    DueQuestion,
    InvestigationRepository,
    due_questions,
    evidence_mark,
    is_searchable,
    may_be_sent,
    retry_time,
    save_proposals,
)
from lumen_pipeline.reflection.research.rows import Investigation, only_verified
from lumen_pipeline.reflection.research.search import WebCache, WebSearch
from lumen_pipeline.reflection.state import Tier
from lumen_pipeline.reflection.tick import Tick
from lumen_pipeline.reflection.tiers import tier_for
from lumen_pipeline.sources.messages import sanitise

AN_ID = re.compile(r"q[0-9a-f]{3,}")

THINKER = "investigation"  # the `faculty` column of its thoughts
PERSONAL = "it is about your own life, which only you can answer"

HITS, MAX_RERANKED = 10, 24
# The reranker's log odds. Words that give a new value fit the old statement badly, so less is asked of them.
MIN_SCORE_IF_DOUBTED, MIN_SCORE, ANSWER_SCORE = 0.0, 3.0, 5.5
MIN_WORDS = 3
OWN = re.compile(r"\b(?:my|your)\b", re.IGNORECASE)
SELF = re.compile(r"\b(?:I|me|you)\b", re.IGNORECASE)
IGNORANCE = re.compile(
    r"\b(?:(?:do|does|did|can|could)(?: not|n['’]?t|not|['’]t) (?:\w+ )?(?:know|remember|recall|say|tell)"
    r"|no (?:idea|clue)|forg[eo]t(?:ten)?|not (?:\w+ )?(?:sure|certain)|unsure|dunno|idk|wonder(?:s|ing)?|find out)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class RecalledAnswer:
    hit: Hit
    fit: float

    @property
    def answers(self) -> bool:
        return self.fit >= ANSWER_SCORE


def investigate_queue(tick: Tick, may_search: bool) -> list[Investigation]:
    """Investigate one tick's share of the queue, and prune old investigations."""
    repository, mark, questions = (
        InvestigationRepository(tick.home),
        evidence_mark(tick),
        read_questions(tick.home, tick.now),
    )
    due = due_questions(questions, repository.rows, mark, tick.now, may_search and tick.settings.search.is_on)
    rows = _investigate_due(tick, repository, due, mark) if due else []
    still_open = {question.question_id for question in questions if question.status == "open"}
    repository.prune(tick.now - timedelta(days=tick.settings.reflection.keep_days), still_open)
    save_proposals(tick.home, repository)
    return rows


def investigate(tick: Tick, asked: str, web: bool | None = None) -> Investigation:
    """Investigate a question of the queue by its id, or any question in words. `web` forces or forbids a search."""
    repository = InvestigationRepository(tick.home)
    question = _find(tick, repository, asked)
    row = _search_memory(tick, repository, question, evidence_mark(tick))
    if web or (web is None and not row.is_close):
        row = _search_web(tick, repository, question, WebSearch(tick.home))
    save_proposals(tick.home, repository)
    return row


def research_questions(tick: Tick) -> int:
    """Investigate the questions that are due, and return the number of findings on record."""
    if (tick.home.cache / "web").exists():
        WebCache(tick.home, utc_now()).sweep()
    if is_searchable(tick.home):
        try:
            investigate_queue(tick, tick.settings.search.unattended)
        except DownloadError as error:
            tick.warnings.append(f"{error}. Questions are looked into once it has been downloaded")
    else:
        tick.warnings.append("No question was looked into, as the store has no search index: `lumen run` builds it")
    return len(InvestigationRepository(tick.home).findings)


def recall_answer(
    question: Question, memory: Memory, user: str, doubted: Sequence[GroundedBelief]
) -> RecalledAnswer | None:
    """Return the memory's best answer, if any.

    The words that raised a question cannot answer it, and only later words can tell whether something still holds.
    """
    asks_to_confirm = doubted and question.kind not in ABOUT_THE_WORLD
    sought = " ".join(belief.statement for belief in doubted) if asks_to_confirm else question.text
    asks_for_news = not doubted and not may_be_sent(question)
    since = question.raised_at if asks_for_news else datetime.min
    if asks_to_confirm:
        since = max(belief.last_confirmed_at for belief in doubted)
    hits = [
        hit
        for hit in memory.recall(_in_third_person(sought, user), HITS)
        if hit.said_at > since
        and set(hit.message_keys).isdisjoint(question.message_keys)
        and not (hit.belief and hit.belief.belief_id in question.belief_ids)
    ]
    return best_answer(sought, hits, user, doubted if asks_to_confirm else ())


def best_answer(
    question: str, hits: Sequence[Hit], user: str, doubted: Sequence[GroundedBelief] = ()
) -> RecalledAnswer | None:
    """Return the sentence among the hits that best answers the question, if any fits well enough."""
    candidates = [
        each
        for hit in hits
        for each in _assertions(hit)
        if not IGNORANCE.search(each.quote) and (not doubted or any(_speaks_of(each, one) for one in doubted))
    ][:MAX_RERANKED]
    if not candidates:
        return None
    texts = [hit.statement if hit.belief else _in_third_person(hit.statement, hit.speaker) for hit in candidates]
    fits = relevance(_in_third_person(question, user), texts)
    best = int(fits.argmax())
    return (
        RecalledAnswer(candidates[best], float(fits[best]))
        if fits[best] >= (MIN_SCORE_IF_DOUBTED if doubted else MIN_SCORE)
        else None
    )


def _search_memory(tick: Tick, repository: InvestigationRepository, question: Question, mark: str) -> Investigation:
    """Search the memory and store the investigation. Its earlier web outcome is kept."""
    doubted = [tick.beliefs[key] for key in question.belief_ids if key in tick.beliefs]
    found = recall_answer(question, tick.memory, tick.settings.user, doubted)
    row = Investigation(
        question_id=question.question_id,
        question=question.text,
        investigated_at=tick.now,
        evidence_mark=mark,
        message_keys=question.message_keys,
    )
    if old := repository.rows.get(question.question_id):
        row = replace(
            row, web=old.web, query=old.query, problems=old.problems, searches=old.searches, retry_at=old.retry_at
        )
    if found:
        row = _citing(row, found.hit, found.answers)
        _think(tick, question, row, "recall", f"The memory may answer it: {row.remembered}")
    repository.record(row)
    return row


def _search_web(
    tick: Tick, repository: InvestigationRepository, question: Question, web: WebSearch, wanted: Tier = "frontier"
) -> Investigation:
    """Search the web and store the outcome with its findings."""
    old = repository.rows[question.question_id]
    if may_be_sent(question):
        found = research(question.question_id, question.text, web, tick.models.verifier, tick.tiers, wanted)
    else:
        found = Research("withheld", problems=(PERSONAL,))
    searches = old.searches + 1 if old.web == found.outcome else 1
    row = replace(
        old,
        web=found.outcome,
        query=found.query or None,
        problems=found.problems,
        searches=searches,
        retry_at=retry_time(found.outcome, searches, tick.now),
    )
    answered = found.outcome in ("found", "nothing")
    # After an outage, earlier findings stay and are not searched for again.
    stays = not answered and old.web == "found"
    repository.record(old if stays else row, found.findings if answered else None)
    if answered:
        # A thought is shown and may be read by an LLM, so it names the pages and quotes none.
        sites = sorted({site_of(finding.url) for finding in only_verified(found.findings)})
        text = f"The web has findings on it, from {', '.join(sites)}." if sites else "The web gave no answer to it."
        _think(tick, question, row, "search", text, found)
    elif found.outcome in ("failed", "limited"):
        tick.warnings.append(f"A web search got no answer ({'; '.join(found.problems)}). It is tried again later")
    return row


def _investigate_due(
    tick: Tick, repository: InvestigationRepository, due: Sequence[DueQuestion], mark: str
) -> list[Investigation]:
    # The cache and the rate limit use the wall clock, whatever the tick's.
    web, rows = WebSearch(tick.home, unasked=True), []
    for each in due:
        question = each.question
        row = _search_memory(tick, repository, question, mark) if each.memory else repository.rows[question.question_id]
        if each.web and not row.is_close:
            row = _search_web(tick, repository, question, web, tier_for(question.priority / 10))
        rows.append(row)
    return rows


def _find(tick: Tick, repository: InvestigationRepository, asked: str) -> Question:
    text = " ".join(sanitise(asked, "user").split())
    if not text:
        raise LumenError("that is all Lumen's own output, and no question")
    known = {question.question_id: question for question in read_questions(tick.home, tick.now)}
    for key, row in repository.rows.items():
        # Only a typed one can be taken up from here: of another, the kind is no longer known.
        if key == _typed_id(row.question):
            known.setdefault(key, Question(question_id=key, text=row.question, kind="own", raised_at=tick.now))
    if not AN_ID.fullmatch(text):
        same = (each for each in known.values() if _typed_id(each.text) == _typed_id(text))
        return next(same, Question(question_id=_typed_id(text), text=text, kind="own", raised_at=tick.now))
    return find_question(known.values(), text)


def _typed_id(text: str) -> str:
    return question_id("typed", text.casefold().rstrip("?. "))


def _citing(row: Investigation, hit: Hit, is_close: bool) -> Investigation:
    teller = "A summary" if hit.speaker == "(summary)" else hit.speaker
    return replace(
        row,
        remembered=hit.statement if hit.belief else f"{teller} said: “{hit.quote.removeprefix('- ')}”",
        quote=hit.quote or None,
        said_at=hit.said_at,
        is_close=is_close,
        belief_ids=(hit.belief.belief_id,) if hit.belief else (),
        message_ids=hit.message_ids,
        message_keys=tuple(sorted({*row.message_keys, *hit.message_keys, *hit.origins})),
    )


def _think(
    tick: Tick, question: Question, row: Investigation, kind: str, text: str, found: Research | None = None
) -> None:
    tick.think(
        THINKER,
        kind,
        f"{question.text} {text}",
        about=("question", question.question_id),
        beliefs=() if found else row.belief_ids,
        messages=row.message_keys,
        parent=question.thought_id,
        outcome="noted" if found and found.outcome != "found" else "proposed",
        tier=found.tier if found else "arithmetic",
        cost=found.cost if found else 0.0,
    )


def _speaks_of(hit: Hit, belief: GroundedBelief) -> bool:
    """Return True if the hit repeats the belief's value or its role: "Ola" or "boss" for "Dana's boss is Ola"."""
    if not (clause := parse(belief.statement, belief.subject)):
        return False
    role = stems(clause.subject) if clause.verb in ("is", "are") and not is_past(clause.next_word) else frozenset()
    value = stems(" ".join(NAME.findall(f"is {clause.rest}")) or clause.rest)
    said, owner = stems(hit.statement), stems(belief.subject)
    return any(words and words <= said for words in (role - owner, value - owner))


def _assertions(hit: Hit) -> list[Hit]:
    """Return what may answer: nothing pasted, invented, said by an assistant, out of date or itself a question."""
    if hit.not_own_words:
        return []
    if hit.belief:
        return [] if hit.belief.state in RETIRED else [hit]
    if hit.speaker == "(assistant)" or hit.outdated:
        return []
    said = (hit.passage[start:end] for start, end in sentence_spans(hit.passage))
    told = (words for words in said if len(words.split()) >= MIN_WORDS and not words.endswith(("?", "？")))
    return [replace(hit, statement=words, quote=words) for words in told]


def _in_third_person(text: str, name: str) -> str:
    """Put the name in place of "I" and "you". Only the reranker reads the result, so grammar does not matter."""
    return SELF.sub(lambda _: name, OWN.sub(lambda _: f"{name}'s", text))
