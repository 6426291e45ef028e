"""Look into one question, and write down what came of it."""

from dataclasses import replace

from lumen_pipeline.core.rows.findings import Investigation
from lumen_pipeline.core.rows.questions import Question
from lumen_pipeline.core.rows.reflection import Tier
from lumen_pipeline.query.recall.hits import Hit
from lumen_pipeline.reflection.research.agenda import may_be_sent, retry_time
from lumen_pipeline.reflection.research.casebook import Casebook
from lumen_pipeline.reflection.research.remembering import remember
from lumen_pipeline.reflection.research.research import Research, research, standing
from lumen_pipeline.reflection.research.web.provider import site_of
from lumen_pipeline.reflection.research.web.search import Web
from lumen_pipeline.reflection.tick import Tick

FACULTY = "investigation"
PERSONAL = "it is about your own life, which only you can answer"


def search_memory(tick: Tick, book: Casebook, question: Question, mark: str) -> Investigation:
    """What the web said before stays."""
    doubted = [tick.beliefs[key] for key in question.belief_ids if key in tick.beliefs]
    found = remember(question, tick.memory, tick.settings.user, doubted)
    row = Investigation(
        question_id=question.question_id,
        question=question.text,
        investigated_at=tick.now,
        evidence_mark=mark,
        message_keys=question.message_keys,
    )
    if old := book.rows.get(question.question_id):
        row = replace(
            row, web=old.web, query=old.query, problems=old.problems, searches=old.searches, retry_at=old.retry_at
        )
    if found:
        row = _citing(row, found.hit, found.answers)
        _think(tick, question, row, "recall", f"The memory may answer it: {row.remembered}")
    book.record(row)
    return row


def search_web(tick: Tick, book: Casebook, question: Question, web: Web, wanted: Tier = "frontier") -> Investigation:
    old = book.rows[question.question_id]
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
    # An outage takes nothing away, and gives no cause to search again for what was found.
    stays = not answered and old.web == "found"
    book.record(old if stays else row, found.findings if answered else None)
    if answered:
        # A thought is shown and may be read by an LLM, so it names the pages and quotes none.
        sites = sorted({site_of(finding.url) for finding in standing(found.findings)})
        text = f"The web has findings on it, from {', '.join(sites)}." if sites else "The web gave no answer to it."
        _think(tick, question, row, "search", text, found)
    elif found.outcome in ("failed", "limited"):
        tick.warnings.append(f"A web search got no answer ({'; '.join(found.problems)}). It is tried again later")
    return row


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
        FACULTY,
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
