"""The user's answers to whether a goal still stands, as decisions about it."""

from collections.abc import Iterable, Iterator

from lumen_pipeline.reflection.questions.decisions import verdicts
from lumen_pipeline.rows.goals import GoalEvent, Verb
from lumen_pipeline.store.journal import Entry

VERBS: dict[str, Verb] = {"yes": "keep", "no": "drop", "done": "done"}


def answered(entries: Iterable[Entry]) -> Iterator[GoalEvent]:
    for verdict in verdicts(entries):
        if verdict.goal_id and (verb := VERBS.get(verdict.stance or "")):
            yield GoalEvent(event_id=verdict.entry_id, goal_id=verdict.goal_id, kind=verb, happened_at=verdict.at)
