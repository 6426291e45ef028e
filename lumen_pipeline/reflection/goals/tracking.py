"""The goals task: form goals from their mentions, track them through later beliefs, and split them into steps."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.beliefs import Quote
from lumen_pipeline.core.rows.claims import VoiceSpan
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.query.memory import GroundedBelief
from lumen_pipeline.query.voices import not_own_query
from lumen_pipeline.reflection.beliefs import embed_beliefs
from lumen_pipeline.reflection.goals.extraction import Aim, find_aims, find_closings
from lumen_pipeline.reflection.goals.patterns import TRACKING, amounts, is_same_goal, terms, undated, verb_and_object
from lumen_pipeline.reflection.goals.rows import GOAL_EVENTS, GOALS, STATED_PRIORITY, Goal, GoalEvent, Happening
from lumen_pipeline.reflection.goals.status import PENDING, GoalList, read_goal_decisions, read_goals, with_decisions
from lumen_pipeline.reflection.goals.steps import SPLIT, Method, plan_goals, split_item
from lumen_pipeline.reflection.tick import Tick
from lumen_pipeline.store.connection import opened, select
from lumen_pipeline.store.evidence.copies import ReplacedKeys
from lumen_pipeline.store.parquet import from_arrow

THINKER = "goals"  # the `faculty` column of its thoughts
OWN_WORDS = """FROM messages WHERE role = 'user'
    AND message_key NOT IN (SELECT record_id FROM records WHERE state <> 'standing' OR content IS NOT NULL)"""

MIN_DAYS = 2

Formed = tuple[list[Goal], list[GoalEvent]]

# The least cosine of a related belief: alone, and if it also has a word of the goal.
MIN_SIMILARITY, MIN_WITH_SHARED_WORD = 0.5, 0.35
# The least cosine of a topic's label, as "Buying a home" for "Buy a house": alone, and if the goal was stated in it.
MIN_TOPIC_SIMILARITY, MIN_IF_STATED_IN_TOPIC = 0.65, 0.45
MIN_WITHIN_TOPIC = 0.2
MAX_PER_GOAL = 30


def update_goals(tick: Tick) -> int:
    """Find and store the goals and their events, and return the number of goals."""
    user, decided = tick.settings.user, read_goal_decisions(tick.home)
    with opened(tick.home) as db:
        messages = from_arrow(Message, select(db, OWN_WORDS).to_arrow_table())
        skipped = from_arrow(VoiceSpan, select(db, not_own_query(db)).to_arrow_table())
    aims, replaced = find_aims(messages, skipped), ReplacedKeys(tick.home)
    _record_former_ids(aims, replaced)
    found, events = form_goals(aims, decided.goals, user)
    earlier = _with_current_keys(GOAL_EVENTS.read(tick.home), replaced)
    proposed, mused = propose_plans(tick.beliefs.values(), [*found, *decided.goals], events, earlier)
    found, events = [*found, *proposed], [*events, *mused]
    everything = [*found, *decided.goals]
    events += find_closings(everything, messages, user, skipped)
    events += list(track_goals(tick, everything, events))
    standing = with_decisions(tick.home, found, events, tick.now)
    steps = _split(tick, standing)
    GOAL_EVENTS.write(tick.home, events)
    GOALS.write(tick.home, [*found, *steps])
    for goal in standing.goals:
        if goal.status == PENDING and goal.quote:
            text = f"This has come up on several days, and may be a goal: {goal.statement}."
            tick.think(
                THINKER, "propose", text, about=("goal", goal.goal_id), messages=goal.message_keys, outcome="proposed"
            )
    return len(read_goals(tick.home, tick.now).goals)


def form_goals(aims: Sequence[Aim], added: Sequence[Goal], user: str) -> Formed:
    """Group mentions, given in the order of saying, into goals and events.

    A mention that repeats an `added` goal is an event of that goal. What keeps coming up without a commitment is a
    proposal.
    """
    groups: list[list[Aim]] = []
    events = []
    for aim in aims:
        message = aim.sentence.message
        known = (goal for goal in added if goal.created_at <= message.said_at)
        if goal := next((goal for goal in known if is_same_goal(goal.statement, aim.statement)), None):
            events.append(_mention(goal.goal_id, aim, user))
            continue
        own = (group for group in groups if group[0].sentence.message.voice(user) == message.voice(user))
        if group := next((group for group in own if is_same_goal(group[0].statement, aim.statement)), None):
            group.append(aim)
        else:
            groups.append([aim])
    goals = []
    for group in groups:
        firm = [aim for aim in group if aim.firm]
        if firm or len({aim.sentence.message.said_at.date() for aim in group}) >= MIN_DAYS:
            goals.append(_goal(group[0], _best_worded(firm or group), user))
            events += [_mention(group[0].aim_id, aim, user) for aim in group]
    return goals, events


def propose_plans(
    beliefs: Iterable[GroundedBelief],
    goals: Sequence[Goal],
    mentions: Iterable[GoalEvent],
    earlier: Iterable[GoalEvent],
) -> Formed:
    """Propose as a goal each plan that was told on several days and that no goal covers.

    A mention keeps the id that it has among the `earlier` events, so that decisions follow a quote that has moved.
    """
    unclaimed = defaultdict(list)
    for event in earlier:
        if event.kind == "mused" and event.belief_id:
            unclaimed[event.message_key].append(event)
    covered = [things for goal in goals if (things := verb_and_object(goal.statement)[1])]
    said = {event.message_key: event.quote or "" for event in mentions}
    proposals, events = [], []
    for belief in beliefs:
        days = {quote.said_at.date() for quote in belief.evidence}
        standing = belief.frame == "plan" and belief.origin == "stated" and belief.state in ("active", "decayed")
        if not standing or len(days) < MIN_DAYS or any(each <= terms(belief.statement) for each in covered):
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


def track_goals(tick: Tick, goals: Sequence[Goal], events: Sequence[GoalEvent]) -> Iterator[GoalEvent]:
    """Yield progress events from the beliefs that were said after each goal.

    `events` are the mentions and closings, whose words are not counted again as progress.
    """
    beliefs, embedder = tick.beliefs, tick.models.embedder
    told = defaultdict(list)
    for event in events:
        told[event.goal_id, event.message_key].append(event)
    standing = [each for each in beliefs.values() if each.evidence and each.state not in ("disputed", "contracted")]
    if not goals or not standing:
        return
    aims = [undated(goal.statement.removeprefix(TRACKING)).strip() for goal in goals]
    goal_vectors = embedder.embed(aims, [[goal.message_key] if goal.message_key else [] for goal in goals])
    labels = embedder.embed(list(tick.topics.values()), [()] * len(tick.topics)) if tick.topics else ()
    for goal, vector, cosines in zip(goals, goal_vectors, goal_vectors @ embed_beliefs(tick, standing).T, strict=True):
        things, found = verb_and_object(goal.statement)[1], []
        stated = {
            each.topic_id
            for each in standing
            if any((goal.goal_id, quote.message_key) in told for quote in each.evidence)
        }
        topics = {
            key
            for key, label in zip(tick.topics, labels, strict=True)
            if vector @ label >= (MIN_IF_STATED_IN_TOPIC if key in stated else MIN_TOPIC_SIMILARITY)
        }
        for position in (cosines >= MIN_WITHIN_TOPIC).nonzero()[0]:
            belief, cosine = standing[position], cosines[position]
            alike = cosine >= MIN_SIMILARITY or (
                cosine >= MIN_WITH_SHARED_WORD and not things.isdisjoint(terms(belief.statement))
            )
            if not alike and belief.topic_id not in topics:
                continue
            own = [quote for quote in belief.evidence if goal.subject in (None, quote.speaker)]
            repeated = [
                event
                for quote in own
                for event in told.get((goal.goal_id, quote.message_key), ())
                if quote.quote in (event.quote or "") or (event.quote or "") in quote.quote
            ]
            successor = beliefs.get(belief.superseded_by or "")
            if successor and successor.evidence and any(event.kind == "said" for event in repeated):
                if not any((goal.goal_id, quote.message_key) in told for quote in successor.evidence):
                    yield _event(goal, "unclear", successor, successor.evidence[0])
            elif not repeated and (later := [quote for quote in own if quote.said_at > goal.created_at]):
                found.append(_event(goal, "progress", belief, later[-1]))
        yield from sorted(found, key=lambda event: (event.happened_at, event.event_id))[-MAX_PER_GOAL:]


def _record_former_ids(aims: Sequence[Aim], replaced: ReplacedKeys) -> None:
    """Map the ids that the aims had in other copies of their messages to their current ids."""
    former = defaultdict(list)
    for key, successor in replaced.former({aim.sentence.message.message_key for aim in aims}).items():
        former[successor].append(key)
    replaced.add({aim.id_in(key): aim.aim_id for aim in aims for key in former[aim.sentence.message.message_key]})


def _with_current_keys(events: Sequence[GoalEvent], replaced: ReplacedKeys) -> list[GoalEvent]:
    moved = replaced.successors({event.message_key for event in events if event.message_key})
    return [replace(event, message_key=moved.get(event.message_key or "", event.message_key)) for event in events]


def _split(tick: Tick, standing: GoalList) -> Sequence[Goal]:
    """Return the generated steps.

    They stay even if the LLM is turned off, and a goal with the user's own steps gets none.
    """
    own = {goal.parent_id for goal in standing.goals if goal.origin != "decomposed"}
    given = [goal for goal in GOALS.read(tick.home) if goal.origin == "decomposed"]
    split = {step.parent_id for step in given}
    tops = [goal for goal in standing.goals if not goal.parent_id]
    given = [step for step in given if step.parent_id in {goal.goal_id for goal in tops}]
    goals = [
        goal
        for goal in tops
        if goal.status != PENDING
        and not goal.statement.startswith(TRACKING)
        and (goal.goal_id in split or goal.goal_id not in own)
    ]
    if not goals or not (llm := tick.tiers.llm()):
        return given

    def ask(goal: Goal) -> Method | None:
        if goal.goal_id in split:
            return None
        consulted = tick.tiers.consult(SPLIT, split_item(goal))
        tick.think(
            THINKER,
            "split",
            f"{'Wrote' if consulted.answer else 'Could not write'} a method for the goal “{goal.statement}”.",
            about=("goal", goal.goal_id),
            messages=split_item(goal).origins,
            outcome="proposed" if consulted.answer else "failed",
            tier=consulted.tier,
            cost=consulted.cost,
        )
        return consulted.answer

    plans = plan_goals(goals, llm.kept(SPLIT, [split_item(goal) for goal in goals]), ask, tick.models.embedder)
    return [*given, *(step for plan in plans if plan.goal.goal_id not in split for step in plan.steps)]


def _take_id(events: list[GoalEvent], quote: str) -> str | None:
    """Remove the event that shares most of its words with the quote, and return its id."""

    def overlap(event: GoalEvent) -> float:
        ours, theirs = terms(quote), terms(event.quote or "")
        return len(ours & theirs) / max(len(ours | theirs), 1)

    best = max(events, key=overlap, default=None)
    if best is None or overlap(best) < 0.5:
        return None
    events.remove(best)
    return best.event_id


def _best_worded(aims: Sequence[Aim]) -> Aim:
    """Return the first wording, unless a later one moves the target or the date, or names the action."""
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


def _mention(goal_id: str, aim: Aim, user: str) -> GoalEvent:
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


def _event(goal: Goal, kind: Happening, belief: GroundedBelief, quote: Quote) -> GoalEvent:
    return GoalEvent(
        event_id=content_hash(goal.goal_id, kind, quote.message_key, quote.quote_start),
        goal_id=goal.goal_id,
        kind=kind,
        happened_at=quote.said_at,
        quote=quote.quote,
        speaker=quote.speaker,
        message_key=quote.message_key,
        belief_id=belief.belief_id,
    )
