"""One answer: an LLM's sentences with the records that they cite, or without an LLM the records alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, tzinfo

from pydantic import BaseModel

from lumen_pipeline.core.rows.findings import Finding, WebOutcome
from lumen_pipeline.models.llm.session import Llm
from lumen_pipeline.models.llm.task import Task, estimate_tokens, read_prompt
from lumen_pipeline.query.context import hit_lines, numbered_hits
from lumen_pipeline.query.marking import marked, one_line
from lumen_pipeline.query.recall.hits import Hit, relevant
from lumen_pipeline.reflection.research.lines import NOT_IN_MEMORY, web_lines

RECORDS = 12
RECORD_TOKENS = 1800  # with the prompt and the answer, it fits the smallest context that the settings allow
WITHOUT_LLM, WITHOUT_LLM_MARGIN = 5, 3.0
UNKNOWN = "I do not know: the memory holds no answer to that."


class Sentence(BaseModel):
    text: str
    records: list[int]


class Reply(BaseModel):
    sentences: list[Sentence]


TASK = Task("answer", "ask", read_prompt(__package__, "prompt"), Reply, activity="Answering")


@dataclass(frozen=True, slots=True)
class FromWeb:
    outcome: WebOutcome
    query: str
    findings: tuple[Finding, ...]
    """Only the verified ones."""
    problems: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Answer:
    text: str | None = None
    """Its [1] cites the first source. None without an LLM."""
    sources: tuple[Hit, ...] = ()
    """None at all means that the memory does not know."""
    web: FromWeb | None = None

    def in_words(self, zone: tzinfo) -> str:
        sources = list(self.sources)
        parts = [self.text or "The memory holds this on it:", numbered_hits(sources, zone)] if sources else []
        parts = parts or [NOT_IN_MEMORY if self.web and self.web.findings else UNKNOWN]
        if self.web:
            parts.append("\n".join(web_lines(self.web.outcome, self.web.findings, self.web.problems, zone)))
        return marked("\n\n".join(parts))


@dataclass(frozen=True, slots=True)
class Asked:
    """All of it must be free of secrets."""

    question: str
    asker: str
    today: date
    zone: tzinfo
    earlier_turns: Sequence[str] = ()
    origins: Sequence[str] = ()
    """The keys that these turns have as messages."""


def answer(asked: Asked, hits: Sequence[Hit], llm: Llm) -> Answer:
    # Only an LLM can use pasted or invented text without passing it off as the answer.
    hits = relevant([hit for hit in hits if llm.serves("ask") or not hit.not_own_words])
    if not hits:
        return Answer()
    if not llm.serves("ask"):
        close = [hit for hit in hits if hit.score >= hits[0].score - WITHOUT_LLM_MARGIN]
        return Answer(None, tuple(close[:WITHOUT_LLM]))
    records = _records(hits, asked.zone)
    question = {
        "question": asked.question,
        "today": asked.today.isoformat(),
        "asker": asked.asker,
        "earlier_turns": list(asked.earlier_turns),
        "records": [{"number": number, "text": text} for number, text in records.items()],
    }
    origins = [*asked.origins, *(key for hit in hits[: len(records)] for key in hit.origins)]
    return _cited(llm.ask(TASK, question, origins), hits[: len(records)])


def _records(hits: Sequence[Hit], zone: tzinfo) -> dict[int, str]:
    records: dict[int, str] = {}
    room = RECORD_TOKENS
    for number, hit in enumerate(hits, 1):
        lines = hit_lines(hit, zone, around=True)
        room -= estimate_tokens(text := " ".join(lines))
        if room < 0 and records:
            break
        records[number] = text
    return records


def _cited(reply: Reply, hits: Sequence[Hit]) -> Answer:
    """A sentence that cites nothing, or a record that was not given, is the model's own and is dropped."""
    places: dict[int, int] = {}
    sentences = []
    for sentence in reply.sentences:
        if sentence.text.strip() and sentence.records and all(1 <= n <= len(hits) for n in sentence.records):
            marks = sorted({places.setdefault(number, len(places) + 1) for number in sentence.records})
            sentences.append(f"{one_line(sentence.text)} {''.join(f'[{mark}]' for mark in marks)}")
    return Answer(" ".join(sentences) or None, tuple(hits[number - 1] for number in places))
