"""Findings as lines for a terminal or an agent, always apart from what the memory holds."""

from collections.abc import Sequence
from datetime import tzinfo

from lumen_pipeline.core.rows.findings import Finding, Investigation, WebOutcome
from lumen_pipeline.core.times import local_day
from lumen_pipeline.query.marking import one_line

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


def web_lines(outcome: WebOutcome, findings: Sequence[Finding], problems: Sequence[str], zone: tzinfo) -> list[str]:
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
    lines = [f"{one_line(row.question)} ({row.question_id[:8]})"]
    if row.remembered is None:
        lines.append(NOT_IN_MEMORY)
    else:
        lines.append(f"{'From your memory' if row.is_close else 'In your memory, perhaps'}: {one_line(row.remembered)}")
        if row.quote and row.said_at:
            day = local_day(row.said_at, zone)
            lines.append(f"    {day}: “{one_line(row.quote)}” [{one_line(', '.join(row.message_ids))}]")
    return [*lines, *(web_lines(row.web, findings, row.problems, zone) if row.web else ())]
