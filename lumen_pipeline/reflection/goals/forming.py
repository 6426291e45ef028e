"""Make goals of aims: repeats are one goal, and what keeps coming up without a commitment is a proposal."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.goals import Goal, GoalEvent
from lumen_pipeline.query.memory import GroundedBelief
from lumen_pipeline.reflection.goals.finding import Aim
from lumen_pipeline.reflection.goals.wording import amounts, are_one, terms, verb_and_object

STATED_PRIORITY = 7
FEWEST_OCCASIONS = 2

Formed = tuple[list[Goal], list[GoalEvent]]


def form_goals(aims: Sequence[Aim], added: Sequence[Goal], user: str) -> Formed:
    """The aims come in the order of saying. One that repeats a goal which was `added` earlier is an event of that."""
    groups: list[list[Aim]] = []
    events = []
    for aim in aims:
        message = aim.sentence.message
        known = (goal for goal in added if goal.created_at <= message.said_at)
        if goal := next((goal for goal in known if are_one(goal.statement, aim.statement)), None):
            events.append(_saying(goal.goal_id, aim, user))
            continue
        own = (group for group in groups if group[0].sentence.message.voice(user) == message.voice(user))
        if group := next((group for group in own if are_one(group[0].statement, aim.statement)), None):
            group.append(aim)
        else:
            groups.append([aim])
    goals = []
    for group in groups:
        firm = [aim for aim in group if aim.firm]
        if firm or len({aim.sentence.message.said_at.date() for aim in group}) >= FEWEST_OCCASIONS:
            goals.append(_goal(group[0], _best_worded(firm or group), user))
            events += [_saying(group[0].aim_id, aim, user) for aim in group]
    return goals, events


def propose_plans(
    beliefs: Iterable[GroundedBelief], goals: Sequence[Goal], sayings: Iterable[GoalEvent], earlier: Iterable[GoalEvent]
) -> Formed:
    """A plan that was told on several days, and that no goal covers, may be one.

    A saying keeps the id that it has among the `earlier` events, so that decisions follow a quote that has moved.
    """
    unclaimed = defaultdict(list)
    for event in earlier:
        if event.kind == "mused" and event.belief_id:
            unclaimed[event.message_key].append(event)
    covered = [things for goal in goals if (things := verb_and_object(goal.statement)[1])]
    said = {event.message_key: event.quote or "" for event in sayings}
    proposals, events = [], []
    for belief in beliefs:
        days = {quote.said_at.date() for quote in belief.evidence}
        standing = belief.frame == "plan" and belief.origin == "stated" and belief.state in ("active", "decayed")
        if not standing or len(days) < FEWEST_OCCASIONS or any(each <= terms(belief.statement) for each in covered):
            continue
        if any(quote.quote in said.get(quote.message_key, "") for quote in belief.evidence):
            continue
        ids = [
            _take_id(unclaimed[quote.message_key], quote.quote)
            or content_hash("plan", quote.message_key, quote.quote_start)
            for quote in belief.evidence
        ]
        first = belief.evidence[0]
        proposals.append(
            Goal(
                goal_id=ids[0],
                subject=first.speaker,
                statement=f"Follow through: {belief.statement.removesuffix('.')}",
                origin="self",
                created_at=first.said_at,
                updated_at=first.said_at,
                quote=first.quote,
                message_key=first.message_key,
            )
        )
        events += [
            GoalEvent(
                event_id=event_id,
                goal_id=ids[0],
                kind="mused",
                happened_at=quote.said_at,
                quote=quote.quote,
                speaker=quote.speaker,
                message_key=quote.message_key,
                belief_id=belief.belief_id,
            )
            for event_id, quote in zip(ids, belief.evidence, strict=True)
        ]
    return proposals, events


def _take_id(events: list[GoalEvent], quote: str) -> str | None:
    """Remove the event that shares most of its words with the quote, and return its id."""

    def likeness(event: GoalEvent) -> float:
        ours, theirs = terms(quote), terms(event.quote or "")
        return len(ours & theirs) / max(len(ours | theirs), 1)

    best = max(events, key=likeness, default=None)
    if best is None or likeness(best) < 0.5:
        return None
    events.remove(best)
    return best.event_id


def _best_worded(aims: Sequence[Aim]) -> Aim:
    """The first wording, until a later one moves the target or the date, or names the deed."""
    best = aims[0]
    for aim in aims[1:]:
        moved = amounts(aim.statement) and amounts(aim.statement) != amounts(best.statement)
        plainer = verb_and_object(aim.statement)[0] and not verb_and_object(best.statement)[0]
        if moved or plainer or aim.deadline not in (None, best.deadline):
            best = aim
    return best


def _goal(first: Aim, best: Aim, user: str) -> Goal:
    said_at = first.sentence.message.said_at
    return Goal(
        goal_id=first.aim_id,
        subject=best.sentence.message.voice(user),
        statement=best.statement,
        origin="user" if best.firm else "self",
        priority=STATED_PRIORITY if best.firm else 5,
        created_at=said_at,
        updated_at=said_at,
        quote=best.sentence.quote,
        message_key=best.sentence.message.message_key,
    )


def _saying(goal_id: str, aim: Aim, user: str) -> GoalEvent:
    message = aim.sentence.message
    return GoalEvent(
        event_id=aim.aim_id,
        goal_id=goal_id,
        kind="said" if aim.firm else "mused",
        happened_at=message.said_at,
        quote=aim.sentence.quote,
        speaker=message.voice(user),
        message_key=message.message_key,
        deadline=aim.deadline,
    )
