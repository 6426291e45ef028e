"""The tools that read. Their docstrings are what an agent is told about them."""

import json
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from lumen_pipeline.errors import LumenError
from lumen_pipeline.mcp.sandbox import Limits, run_sql
from lumen_pipeline.query import Memory
from lumen_pipeline.query.context import format_hits
from lumen_pipeline.query.marking import marked
from lumen_pipeline.store.connection import fetch_plain

LONGEST_LIST = 40
PAGE_CHARACTERS = 40_000

Question = Annotated[str, Field(description="A question in plain words. It may name a person or a date.")]
AsOf = Annotated[str | None, Field(description="An ISO date: use only what had been said by then.")]


@dataclass(frozen=True)
class Reading:
    memory: Memory

    def recall(
        self,
        question: Question,
        k: Annotated[int, Field(ge=1, le=50, description="How many hits.")] = 10,
        as_of: AsOf = None,
        deep: Annotated[bool, Field(description="Rerank with a second model: slower, a little better.")] = False,
    ) -> str:
        """Search the user's beliefs and messages. A hit has a statement, confidence, dates, an id and a quote.
        Text marked as pasted or invented says nothing about the user."""
        return format_hits(self.memory.recall(question, k, as_of=as_of, deep=deep), self.memory.home.zone())

    def context(
        self,
        question: Question,
        budget: Annotated[int, Field(ge=1, le=20_000, description="The most tokens to return.")] = 2000,
        as_of: AsOf = None,
    ) -> str:
        """What to know before answering: beliefs, open tensions and topic briefs. Empty if nothing is relevant."""
        return self.memory.context(question, budget, as_of=as_of).text

    def topics(self) -> str:
        """List the topics that the memory has pages on, the largest first."""
        rows = fetch_plain(self.memory.home, "select_topics", {})
        return as_data([{name: row[name] for name in ("topic_id", "label", "beliefs", "last_said_at")} for row in rows])

    def topic_page(
        self,
        topic: Annotated[str, Field(description="A topic's id or label, or `unsorted`.")],
        offset: Annotated[int, Field(ge=0, description="Where to go on in a long page.")] = 0,
    ) -> str:
        """Read one topic's page: what holds, what changed and what is in tension, with quotes."""
        for page in self.memory.pages(topic):
            end = offset + PAGE_CHARACTERS
            more = f"\n(The page goes on at offset {end}.)" if end < len(page.markdown) else ""
            return marked(page.markdown[offset:end] + more)
        raise LumenError("no topic has that id or label: `topics` lists them")

    def explain(self, belief_id: Annotated[str, Field(description="A belief's id, or the start of it.")]) -> str:
        """Why a belief is held: its quotes, history, contradictions and confidence."""
        return as_data(_shortened(self.memory.explain(belief_id)))

    def changes(self, since: Annotated[str, Field(description="An ISO date, or a duration: 7d.")] = "30d") -> str:
        """What was learned, revised, said again and faded since a date, newest first."""
        return as_data(_shortened(self.memory.changes(since)))

    def sql(self, query: Annotated[str, Field(description="One DuckDB SELECT.")]) -> str:
        """Query the store read-only. Main tables: beliefs, claims, messages, topics, contradictions; also
        beliefs_as_of('2026-03-01'). SHOW TABLES lists all, and duckdb_columns() has a comment on each column."""
        return as_data(run_sql(self.memory.home, query, Limits()))


def as_data(value: object) -> str:
    # Escaped the JSON way, so that the mark changes no value.
    return marked(json.dumps(value, ensure_ascii=False).replace("<", "\\u003c"))


def _shortened(report: dict[str, object]) -> dict[str, object]:
    """An agent's window is small, and a first import learns thousands of things."""
    long = {name: rows for name, rows in report.items() if isinstance(rows, list) and len(rows) > LONGEST_LIST}
    kept = {name: rows[:LONGEST_LIST] for name, rows in long.items()}
    return report | kept | {f"{name}_left_out": len(rows) - LONGEST_LIST for name, rows in long.items()}
