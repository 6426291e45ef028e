"""What investigation has looked into, and what the web said. None of it is evidence."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from lumen_pipeline.core.rows.claims import Verdict

WebOutcome = Literal["found", "nothing", "limited", "failed", "withheld", "off"]

WEB_CREDIBILITY = 0.3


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
