"""What competes for attention, with the features that no profile changes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from datetime import datetime, timedelta

from lumen_pipeline.core.rows.goals import Goal
from lumen_pipeline.core.rows.questions import Question
from lumen_pipeline.core.rows.reflection import ConcernKind
from lumen_pipeline.core.text import counted
from lumen_pipeline.core.times import local_time
from lumen_pipeline.query.memory import GroundedBelief
from lumen_pipeline.reflection.questions.tensions import WHY_FAR_FETCHED
from lumen_pipeline.reflection.tick import Tick
from lumen_pipeline.synthesis.markup import day

NEWS_HALF_LIFE = timedelta(days=30)
GOAL_HORIZON = timedelta(days=60)
DIRECTNESS = {"stated": 1.0, "declared": 1.0, "summary": 0.5}
# What it costs to be wrong about a belief in this frame.
STAKES = {"permanent": 1.0, "plan": 0.8, "situation": 0.6, "project": 0.6, "preference": 0.4, "event": 0.2}
SETTLED_WITNESSES = 3
QUESTION_TENSION = {"tension": 0.9, "doubt": 0.7, "plan": 0.6}


@dataclass(frozen=True, slots=True, kw_only=True)
class Concern:
    kind: ConcernKind
    id: str
    text: str
    topic_id: str | None
    changed_at: datetime
    """When something last happened to it. That ends its rest."""
    novelty: float
    tension: float
    depth: float
    reasons: tuple[str, ...]
    belief_ids: tuple[str, ...]
    """A belief and its rivals, or those of a question or goal."""
    message_keys: tuple[str, ...] = ()

    @property
    def covers(self) -> tuple[str, ...]:
        """The two sides of a conflict and the question about it are one matter."""
        return (self.id,) if self.kind == "goal" else self.belief_ids or (self.id,)


def gather(tick: Tick, questions: Sequence[Question], goals: Sequence[Goal]) -> list[Concern]:
    """What the queue takes for a far-fetched conflict is none here either."""
    asked = [question for question in questions if question.status == "open"]
    far_fetched = [question for question in asked if question.why == WHY_FAR_FETCHED]
    return [
        *_beliefs(tick, {frozenset(question.belief_ids) for question in far_fetched}),
        *(_question(tick, question) for question in asked if question not in far_fetched),
        *(_goal(tick, goal) for goal in goals if goal.status == "active"),
    ]


def _beliefs(tick: Tick, far_fetched: Set[frozenset[str]]) -> Iterator[Concern]:
    held = {key: belief for key, belief in tick.beliefs.items() if belief.state in ("active", "suspect")}
    pairs = [(c.earlier_belief_id, c.later_belief_id) for c in tick.contradictions if _is_open(c.kind, c.resolution)]
    ruled = {frozenset((c.earlier_belief_id, c.later_belief_id)) for c in tick.contradictions}
    found = [t.belief_ids for t in tick.thoughts if t.outcome == "conflict" and frozenset(t.belief_ids) not in ruled]
    rivals: defaultdict[str, list[GroundedBelief]] = defaultdict(list)
    for pair in (*pairs, *found):
        if all(key in held for key in pair) and frozenset(pair) not in far_fetched:
            for key in pair:
                rivals[key] += [held[other] for other in pair if other != key]
    doubted = {thought.about_id: thought.thought_at for thought in tick.thoughts if thought.outcome == "doubted"}
    successors = {belief.superseded_by for belief in tick.beliefs.values()}
    sizes: Counter[str | None] = Counter(belief.topic_id for belief in held.values() if belief.topic_id)
    largest = max(sizes.values(), default=1)
    for key, belief in held.items():
        is_doubted = belief.state == "suspect" or doubted.get(key, datetime.min) >= belief.last_confirmed_at
        yield _belief(tick, belief, rivals[key], is_doubted, key in successors, sizes[belief.topic_id] / largest)


def _is_open(kind: str, resolution: str) -> bool:
    return kind != "nuance" and resolution in ("open", "held")


def _belief(
    tick: Tick, belief: GroundedBelief, rivals: Sequence[GroundedBelief], doubted: bool, replaced: bool, breadth: float
) -> Concern:
    recency = _recency(tick, belief.valid_from)
    strains = {
        "in conflict": 1.0 * bool(rivals),
        "in doubt": 0.7 * doubted,
        "fading": 0.4 * (belief.band == "LOW"),
        "replaced another": (0.2 + 0.3 * recency) * replaced,
    }
    settled = belief.band == "HIGH" and belief.witnesses >= SETTLED_WITNESSES
    weight = 0.3 * belief.confidence + 0.45 * STAKES.get(belief.frame, 0.5) + 0.25 * breadth
    return Concern(
        kind="belief",
        id=belief.belief_id,
        text=belief.statement,
        topic_id=belief.topic_id,
        changed_at=max(each.last_confirmed_at for each in (belief, *rivals)),
        novelty=recency * (0.7 + 0.3 * DIRECTNESS.get(belief.origin, 0.3)),
        tension=max(strains.values()),
        depth=weight * (0.4 if settled else 1.0),
        reasons=(
            *(name for name, strain in strains.items() if strain),
            f"last said {day(belief.last_confirmed_at, tick.zone)}",
        ),
        belief_ids=(belief.belief_id, *(rival.belief_id for rival in rivals)),
    )


def _question(tick: Tick, question: Question) -> Concern:
    return Concern(
        kind="question",
        id=question.question_id,
        text=question.text,
        topic_id=_topic(tick, question.belief_ids),
        changed_at=question.raised_at,
        # One that a thought raised is no news, or attention would chase its own tail.
        novelty=0.0 if question.thought_id else 0.7 * _recency(tick, question.raised_at),
        tension=QUESTION_TENSION.get(question.kind, 0.3),
        depth=0.8 * question.priority / 10,
        reasons=(f"unanswered since {day(question.raised_at, tick.zone)}",),
        belief_ids=question.belief_ids,
        message_keys=question.message_keys,
    )


def _goal(tick: Tick, goal: Goal) -> Concern:
    left = goal.deadline - local_time(tick.now, tick.zone) if goal.deadline else GOAL_HORIZON
    due = f"due in {counted(left.days, 'day')}" if left.days >= 0 else "overdue"
    return Concern(
        kind="goal",
        id=goal.goal_id,
        text=goal.statement,
        topic_id=_topic(tick, goal.belief_ids),
        changed_at=goal.updated_at,
        novelty=_recency(tick, goal.updated_at),
        tension=max(0.2, min(1.0, 1 - left / GOAL_HORIZON)),
        depth=goal.priority / 10 * (1 - goal.progress / 2),
        reasons=(*([due] if goal.deadline else []), f"last moved {day(goal.updated_at, tick.zone)}"),
        belief_ids=goal.belief_ids,
        message_keys=goal.message_keys,
    )


def _recency(tick: Tick, moment: datetime) -> float:
    return float(0.5 ** max(0.0, (tick.now - moment) / NEWS_HALF_LIFE))


def _topic(tick: Tick, belief_ids: Sequence[str]) -> str | None:
    return next((tick.beliefs[key].topic_id for key in reversed(belief_ids) if key in tick.beliefs), None)
