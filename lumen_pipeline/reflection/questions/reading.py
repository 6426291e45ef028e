"""The queue of a home."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from lumen_pipeline.core.rows.beliefs import Alias, BeliefVersion, Contradiction, Support, UserRecord
from lumen_pipeline.core.rows.claims import Claim, Conflict
from lumen_pipeline.core.rows.questions import Question, Raised
from lumen_pipeline.reflection.questions.material import Material
from lumen_pipeline.reflection.questions.queue import form_queue
from lumen_pipeline.reflection.questions.shelves import PROPOSALS, RAISED
from lumen_pipeline.reflection.shelf import THOUGHTS
from lumen_pipeline.store.connection import fetch_all
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.journal import Journal
from lumen_pipeline.store.parquet import from_arrow

# In the order of `Material`'s arguments.
QUERIES: dict[type, str] = {
    BeliefVersion: "FROM belief_history",
    Claim: "FROM claims WHERE belief_id IS NOT NULL",
    Support: "SELECT claim_id, belief_id FROM claims WHERE belief_id IS NOT NULL",
    Contradiction: "FROM contradictions",
    Conflict: "FROM claim_conflicts",
    UserRecord: "FROM records",
    Alias: "FROM aliases",
}


def read_questions(home: Home, clock: datetime) -> list[Question]:
    """From the published store: the open ones by rank, and then the others."""
    return queue_of(home, read_material(home), clock)


def read_material(home: Home) -> Material:
    tables = fetch_all(home, [(query, None) for query in QUERIES.values()])
    rows: list[Any] = [from_arrow(row_type, table) for row_type, table in zip(QUERIES, tables, strict=True)]
    return Material(home.settings().user, home.zone(), *rows)


def queue_of(home: Home, material: Material, clock: datetime) -> list[Question]:
    raised = [*RAISED.read(home), *_thought_of(home)]
    return form_queue(material, Journal(home).entries(), raised, PROPOSALS.read(home), clock)


def _thought_of(home: Home) -> Iterator[Raised]:
    for thought in THOUGHTS.read(home):
        at, key, cited, keys = thought.thought_at, thought.thought_id, thought.belief_ids, thought.message_keys
        if thought.outcome in ("conflict", "doubted") and cited:
            named = cited[: 2 if thought.outcome == "conflict" else 1]
            yield Raised("skeptic", at, named, why=thought.text, thought_id=key, message_keys=keys)
        elif thought.question:
            goal = thought.about_id if thought.about_kind == "goal" else None
            origin: Any = "goal" if goal else "investigation"
            yield Raised(origin, at, cited, thought.question, thought.text, goal, 0.4, key, keys)
