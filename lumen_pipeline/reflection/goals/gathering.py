"""One tick's work on goals: find them, follow them, split them, and say what was thought."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from lumen_pipeline.core.rows.claims import VoiceSpan
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.rows.goals import Goal, GoalEvent
from lumen_pipeline.query.voices import not_own_query
from lumen_pipeline.reflection.goals.book import FOUND, HEARD, under_journal
from lumen_pipeline.reflection.goals.closing import find_closings
from lumen_pipeline.reflection.goals.decisions import read_decided
from lumen_pipeline.reflection.goals.finding import Aim, find_aims
from lumen_pipeline.reflection.goals.forming import form_goals, propose_plans
from lumen_pipeline.reflection.goals.settling import PENDING, Standing
from lumen_pipeline.reflection.goals.splitting import SPLIT, Method, plan_goals, question_for
from lumen_pipeline.reflection.goals.tracking import track_goals
from lumen_pipeline.reflection.goals.wording import TRACKING
from lumen_pipeline.reflection.tick import Tick
from lumen_pipeline.store.connection import opened, select
from lumen_pipeline.store.parquet import from_arrow
from lumen_pipeline.store.replaced import ReplacedKeys

FACULTY = "goals"
OWN_WORDS = """FROM messages WHERE role = 'user'
    AND message_key NOT IN (SELECT record_id FROM records WHERE state <> 'standing' OR content IS NOT NULL)"""


def gather_goals(tick: Tick) -> None:
    user, decided = tick.settings.user, read_decided(tick.home)
    with opened(tick.home) as db:
        messages = from_arrow(Message, select(db, OWN_WORDS).to_arrow_table())
        skipped = from_arrow(VoiceSpan, select(db, not_own_query(db)).to_arrow_table())
    aims, replaced = find_aims(messages, skipped), ReplacedKeys(tick.home)
    _record_former_ids(aims, replaced)
    found, heard = form_goals(aims, decided.goals, user)
    earlier = _under_todays_keys(HEARD.read(tick.home), replaced)
    proposed, mused = propose_plans(tick.beliefs.values(), [*found, *decided.goals], heard, earlier)
    found, heard = [*found, *proposed], [*heard, *mused]
    everything = [*found, *decided.goals]
    heard += find_closings(everything, messages, user, skipped)
    heard += list(track_goals(tick, everything, heard))
    standing = under_journal(tick.home, found, heard, tick.now)
    steps = _split(tick, standing)
    HEARD.write(tick.home, heard)
    FOUND.write(tick.home, [*found, *steps])
    for goal in standing.goals:
        if goal.status == PENDING and goal.quote:
            text = f"This has come up on several days, and may be a goal: {goal.statement}."
            tick.think(
                FACULTY, "propose", text, about=("goal", goal.goal_id), messages=goal.message_keys, outcome="proposed"
            )


def _record_former_ids(aims: Sequence[Aim], replaced: ReplacedKeys) -> None:
    """Lead the ids that the aims had in other copies of their messages to today's."""
    former = defaultdict(list)
    for key, successor in replaced.former({aim.sentence.message.message_key for aim in aims}).items():
        former[successor].append(key)
    replaced.add({aim.id_in(key): aim.aim_id for aim in aims for key in former[aim.sentence.message.message_key]})


def _under_todays_keys(events: Sequence[GoalEvent], replaced: ReplacedKeys) -> list[GoalEvent]:
    moved = replaced.successors({event.message_key for event in events if event.message_key})
    return [replace(event, message_key=moved.get(event.message_key or "", event.message_key)) for event in events]


def _split(tick: Tick, standing: Standing) -> Sequence[Goal]:
    """A goal whose steps the user has written is left to them. Steps once given stay, even if the LLM is turned off."""
    own = {goal.parent_id for goal in standing.goals if goal.origin != "decomposed"}
    given = [goal for goal in FOUND.read(tick.home) if goal.origin == "decomposed"]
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
        consulted = tick.tiers.consult(SPLIT, question_for(goal))
        tick.think(
            FACULTY,
            "split",
            f"{'Wrote' if consulted.answer else 'Could not write'} a method for the goal “{goal.statement}”.",
            about=("goal", goal.goal_id),
            messages=question_for(goal).origins,
            outcome="proposed" if consulted.answer else "failed",
            tier=consulted.tier,
            cost=consulted.cost,
        )
        return consulted.answer

    plans = plan_goals(goals, llm.kept(SPLIT, [question_for(goal) for goal in goals]), ask, tick.models.embedder)
    return [*given, *(step for plan in plans if plan.goal.goal_id not in split for step in plan.steps)]
