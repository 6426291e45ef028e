"""What `lumen goals` prints."""

import json
from dataclasses import asdict
from datetime import datetime, tzinfo

from lumen_pipeline.core.text import one_line
from lumen_pipeline.reflection.goals.rows import Goal, GoalEvent, event_label, status_notes
from lumen_pipeline.reflection.goals.status import GoalList
from lumen_pipeline.store.journal import Entry
from lumen_pipeline.synthesis.markup import day

NONE_YET = "No open goals. `lumen reflect` finds them in what you have said, and `lumen goals add` adds one."
HINTS = {
    "pending_user_approval": "Proposed goals wait for `lumen goals approve GOAL` or `reject`.",
    "review": "Does a goal still stand? Say so with `lumen goals keep GOAL`, `done` or `drop`.",
}


def print_goals(standing: GoalList, everything: bool, as_json: bool, zone: tzinfo) -> None:
    goals = standing.goals if everything else standing.open
    if as_json:
        _print_json([asdict(goal) for goal in goals])
        return
    several = len({goal.subject for goal in goals if goal.subject}) > 1
    print("\n".join(_line(goal, zone, several) for goal in goals) or NONE_YET)
    wanted = {"review" if goal.review else goal.status for goal in goals}
    if hints := [hint for name, hint in HINTS.items() if name in wanted]:
        print("", *hints, sep="\n")


def print_goal(standing: GoalList, goal: Goal, as_json: bool, zone: tzinfo) -> None:
    steps = [step for step in standing.goals if step.parent_id == goal.goal_id]
    story = standing.events[goal.goal_id]
    if as_json:
        _print_json(asdict(goal) | {"steps": list(map(asdict, steps)), "events": list(map(asdict, story))})
        return
    print(_line(goal, zone, True), *(_line(step, zone) for step in steps), sep="\n")
    if any(step.origin == "decomposed" for step in (goal, *steps)):
        print("Numbered steps are an LLM's suggestions.")
    if story:
        print("", *(_event_line(event, zone) for event in story), sep="\n")


def print_outcome(goal: Goal, as_json: bool, zone: tzinfo) -> None:
    if as_json:
        _print_json(asdict(goal))
    else:
        print(_line(goal, zone))


def print_undone(entry: Entry, as_json: bool, zone: tzinfo) -> None:
    if as_json:
        _print_json({"decision_id": entry.entry_id, "kind": entry.kind, "undone": True})
    else:
        goal_id = entry.body.get("goal_id", entry.entry_id)
        print(f"Undone: `{entry.kind.partition('.')[2]}` of goal {goal_id[:8]}, from {day(entry.at, zone)}.")


def _line(goal: Goal, zone: tzinfo, named: bool = False) -> str:
    if goal.parent_id:
        lead, notes = f"  {goal.step}. " if goal.step else "  -  ", status_notes(goal, zone)
    else:
        lead, notes = f"{goal.subject}: " if named and goal.subject else "", status_notes(goal, zone)
        notes = [f"priority {goal.priority}", *notes] if goal.status == "active" else notes
    return f"{goal.goal_id[:8]}  {lead}{one_line(goal.statement)}" + (f"  ({', '.join(notes)})" if notes else "")


def _event_line(event: GoalEvent, zone: tzinfo) -> str:
    source = f"“{one_line(event.quote)}”" if event.quote else f"(decision {event.event_id[:8]})"
    belief = f" (belief {event.belief_id[:8]})" if event.belief_id else ""
    return f"{day(event.happened_at, zone)}  {event_label(event):<11}  {source}{belief}"


def _print_json(value: object) -> None:
    print(json.dumps(value, default=datetime.isoformat, ensure_ascii=False, indent=2))
