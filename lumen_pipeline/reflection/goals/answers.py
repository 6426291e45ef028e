"""Asking whether a goal still stands, and reading the user's answer as a decision about it."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from lumen_pipeline.beliefs.decisions import read_body
from lumen_pipeline.claims.markers import is_hedged, is_negated
from lumen_pipeline.reflection.goals.settling import Standing
from lumen_pipeline.reflection.questions.decisions import verdicts
from lumen_pipeline.reflection.questions.queue import id_of_text
from lumen_pipeline.rows.goals import Goal, GoalEvent, Review, Verb
from lumen_pipeline.store.journal import Entry
from lumen_pipeline.synthesis.markup import day

OCCASIONS: dict[Review, str] = {
    "unclear": "What you said on {} may mean that it is over.",
    "overdue": "It was due on {}.",
    "stale": "It last came up on {}.",
}
VERBS: dict[str, Verb] = {"yes": "keep", "no": "drop"}
DONE = re.compile(
    r"(?:(?:yes|no|nope)\W+)?(?P<rest>(?:(?:I|we|it|that|all)(?:'ve|'s| have| is)? )?(?:already |finally )?"
    r"(?:done|did it|made it|finished|completed|achieved|reached)(?: it| that)?(?:$|[.,!]| (?:in|on|last) ).*)",
    re.IGNORECASE,
)


def still_on_it(goal: Goal, review: Review, moment: datetime) -> str:
    """The date makes a later doubt about the same goal a new question."""
    return f"Are you still working on “{goal.statement}”? {OCCASIONS[review].format(day(moment))}"


def answered(standing: Standing, entries: Sequence[Entry]) -> Iterator[GoalEvent]:
    """An answer names its question by a hash of the text, so each text that a goal can have raised is tried."""
    given = [verdict for verdict in verdicts(entries) if verdict.stance]
    if not given:
        return
    goals = {goal.goal_id: goal for goal in standing.goals}
    asked = {
        id_of_text(still_on_it(top, review, moment)): top
        for goal in standing.goals
        for top in [goals[goal.parent_id or goal.goal_id]]
        for event in standing.events[goal.goal_id]
        for moment in filter(None, (event.happened_at, event.deadline))
        for review in OCCASIONS
    }
    by_id = {entry.entry_id: entry for entry in entries}
    for verdict in given:
        if goal := asked.get(verdict.question_id):
            verb = "done" if _says_done(by_id[verdict.entry_id]) else VERBS.get(verdict.stance or "")
            if verb:
                yield GoalEvent(event_id=verdict.entry_id, goal_id=goal.goal_id, kind=verb, happened_at=verdict.at)
                asked[id_of_text(still_on_it(goal, "stale", verdict.at))] = goal


def _says_done(entry: Entry) -> bool:
    document = read_body(entry.entry_id, entry.kind.partition(".")[2], entry.at, entry.body).changes[0].document
    found = DONE.match(document.records[0].content.replace("’", "'")) if document and document.records else None
    return found is not None and not is_negated(found["rest"]) and not is_hedged(found["rest"])
