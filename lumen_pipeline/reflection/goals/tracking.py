"""Follow goals through the beliefs that were said after them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.goals import Goal, GoalEvent, Happening
from lumen_pipeline.query.memory import GroundedBelief, Quote
from lumen_pipeline.reflection.goals.wording import TRACKING, terms, undated, verb_and_object
from lumen_pipeline.reflection.meaning import vectors_of
from lumen_pipeline.reflection.tick import Tick

# The least cosine of a related belief: alone, and if it also has a word of the goal.
ALIKE, ALIKE_WITH_A_WORD = 0.5, 0.35
# The least cosine of a topic's label, as "Buying a home" for "Buy a house": alone, and if the goal was stated in it.
ITS_TOPIC, ITS_TOPIC_IF_STATED = 0.65, 0.45
ALIKE_IN_ITS_TOPIC = 0.2
MOST_PER_GOAL = 30


def track_goals(tick: Tick, goals: Sequence[Goal], events: Sequence[GoalEvent]) -> Iterator[GoalEvent]:
    """`events` are the sayings and closings, whose words are not told again as progress."""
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
    for goal, vector, cosines in zip(goals, goal_vectors, goal_vectors @ vectors_of(tick, standing).T, strict=True):
        things, found = verb_and_object(goal.statement)[1], []
        stated = {
            each.topic_id
            for each in standing
            if any((goal.goal_id, quote.message_key) in told for quote in each.evidence)
        }
        topics = {
            key
            for key, label in zip(tick.topics, labels, strict=True)
            if vector @ label >= (ITS_TOPIC_IF_STATED if key in stated else ITS_TOPIC)
        }
        for place in (cosines >= ALIKE_IN_ITS_TOPIC).nonzero()[0]:
            belief, cosine = standing[place], cosines[place]
            alike = cosine >= ALIKE or (cosine >= ALIKE_WITH_A_WORD and not things.isdisjoint(terms(belief.statement)))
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
        yield from sorted(found, key=lambda event: (event.happened_at, event.event_id))[-MOST_PER_GOAL:]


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
