"""Investigations and their web findings: the rows, and how they are printed. None of it is evidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Annotated, Literal

from lumen_pipeline.core.rows.claims import Verdict
from lumen_pipeline.core.times import local_day
from lumen_pipeline.query.marking import one_line

WebOutcome = Literal["found", "nothing", "limited", "failed", "withheld", "off"]

WEB_CREDIBILITY = 0.3

NOT_IN_MEMORY = "The memory holds no answer."
HEADING = "From the web (not from your memory, and not checked for truth):"
OUTCOMES: dict[WebOutcome, str] = {
    "found": HEADING,
    "nothing": "The web was searched, and no result answers it.",
    "limited": "The web was not searched because of a rate limit. Try again in a minute.",
    "failed": "The web search failed, so there may well be an answer.",
    "withheld": "The question was not sent to the web.",
    "off": "Web search is off: lumen.toml enables no provider.",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """What one web page says on a question. Its text is a stranger's, and no belief rests on it."""

    finding_id: Annotated[str, "Made from the question, the address and the statement."]
    question_id: Annotated[str, "The question, as in investigations."]
    statement: Annotated[str, "What it claims. With no LLM, the quote."]
    quote: Annotated[str, "The exact words."]
    quote_start: Annotated[int, "Where the quote starts in source_text, in code points. 0 if it is not there."]
    quote_end: Annotated[int, "Where the quote ends, exclusive. 0 if it is not there."]
    source_text: Annotated[str, "The passage around it, as the provider gave it."]
    url: Annotated[str, "The page's address."]
    title: Annotated[str, "The page's title."]
    provider: Annotated[str, "searxng, tavily or firecrawl."]
    retrieved_at: Annotated[datetime, "When the provider gave it, in UTC."]
    extractor: Annotated[str | None, "The LLM that wrote the statement. Null for a selected sentence."] = None
    verdict: Annotated[Verdict, "Whether the page says so, not whether it is true. Only verified ones are shown."]
    reason: Annotated[str | None, "Which test refused it."] = None
    support: Annotated[float | None, "The small model's probability that the source backs it, if it was asked."] = None
    credibility: Annotated[float, "The same low figure for every page."] = WEB_CREDIBILITY


@dataclass(frozen=True, slots=True, kw_only=True)
class Investigation:
    """The latest look into one question."""

    question_id: Annotated[str, "The id in questions, or one made from the words of a question that was typed."]
    question: Annotated[str, "The question."]
    investigated_at: Annotated[datetime, "When the memory was last searched for it, in UTC."]
    evidence_mark: Annotated[str, "A digest of the store that was searched. Another one calls for another look."]
    remembered: Annotated[str | None, "What the memory holds on it."] = None
    quote: Annotated[str | None, "The exact words behind that."] = None
    said_at: Annotated[datetime | None, "When they were said, in UTC."] = None
    is_close: Annotated[bool, "True when that fits well enough to spare the web."] = False
    belief_ids: Annotated[tuple[str, ...], "The belief that it cites."] = ()
    message_ids: Annotated[tuple[str, ...], "The messages that it cites."] = ()
    message_keys: Annotated[tuple[str, ...], "All that it rests on. It is forgotten with any of them."] = ()
    web: Annotated[WebOutcome | None, "found, nothing, limited, failed, withheld or off. Null if not tried."] = None
    query: Annotated[str | None, "The question as it is put to a provider."] = None
    problems: Annotated[tuple[str, ...], "What went wrong, or why the question was withheld."] = ()
    searches: Annotated[int, "How many searches in a row have ended as this one did."] = 0
    retry_at: Annotated[datetime | None, "When reflection may search again, in UTC. Null for never."] = None


def web_lines(outcome: WebOutcome, findings: Sequence[Finding], problems: Sequence[str], zone: tzinfo) -> list[str]:
    """Return the lines that show a search's verified findings, marked as coming from the web."""
    lines = [OUTCOMES[outcome]]
    for number, finding in enumerate((each for each in findings if each.verdict == "verified"), 1):
        quote = f"“{one_line(finding.quote)}”"
        lines += (
            [f"W{number}. {one_line(finding.statement)}", f"    {quote}"]
            if finding.extractor
            else [f"W{number}. {quote}"]
        )
        lines.append(f"    {finding.url} (retrieved {local_day(finding.retrieved_at, zone)})")
    return [*lines, *(f"    {'Why' if outcome == 'withheld' else 'Note'}: {one_line(each)}." for each in problems)]


def investigation_lines(row: Investigation, findings: Sequence[Finding], zone: tzinfo) -> list[str]:
    """Return the lines that show what the memory holds on a question and, apart from that, what the web said."""
    lines = [f"{one_line(row.question)} ({row.question_id[:8]})"]
    if row.remembered is None:
        lines.append(NOT_IN_MEMORY)
    else:
        lines.append(f"{'From your memory' if row.is_close else 'In your memory, perhaps'}: {one_line(row.remembered)}")
        if row.quote and row.said_at:
            day = local_day(row.said_at, zone)
            lines.append(f"    {day}: “{one_line(row.quote)}” [{one_line(', '.join(row.message_ids))}]")
    return [*lines, *(web_lines(row.web, findings, row.problems, zone) if row.web else ())]


def only_verified(findings: Sequence[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.verdict == "verified"]
