"""Attention's turns: a few in each tick, and a bounded number before something has to change."""

from dataclasses import replace
from itertools import islice

from lumen_pipeline.core.rows.reflection import Focus
from lumen_pipeline.reflection.attention.concerns import Concern, gather
from lumen_pipeline.reflection.attention.scoring import Attention
from lumen_pipeline.reflection.faculty import Faculty
from lumen_pipeline.reflection.goals.book import read_goals
from lumen_pipeline.reflection.questions.reading import read_questions
from lumen_pipeline.reflection.shelf import TURNS
from lumen_pipeline.reflection.tick import Tick


def concerns_of(tick: Tick) -> list[Concern]:
    return gather(tick, read_questions(tick.home, tick.now), read_goals(tick.home, tick.now).goals)


def attention_of(tick: Tick) -> Attention:
    return Attention(concerns_of(tick), tick.profile, tick.settings.reflection.named(tick.profile), tick.now)


def _work(tick: Tick) -> int:
    from lumen_pipeline.reflection.attention.thinking import Thinker

    turns, attention = TURNS.read(tick.home), attention_of(tick)
    thinker = Thinker(tick, attention.profile.mix)
    allowed = min(_turns_left(tick, turns), tick.settings.reflection.thoughts_per_tick)
    for winner, turn in islice(attention.follow(turns, tick.number, tick.situation), allowed):
        thought = thinker.think(winner, turns)
        turns.append(replace(turn, thought_id=thought.thought_id if thought else None))
        TURNS.write(tick.home, turns)
    return len(turns)


def _is_due(tick: Tick) -> bool:
    turns = TURNS.read(tick.home)
    return _turns_left(tick, turns) > 0 and bool(attention_of(tick).rank(turns))


def _turns_left(tick: Tick, turns: list[Focus]) -> int:
    taken = sum(turn.situation == tick.situation for turn in turns)
    return max(0, tick.settings.reflection.thoughts_per_change - taken)


FACULTY = Faculty(
    name="attention",
    doing="Thinking",
    description="A row is one turn of attention: the belief, question or goal that won it, and why.",
    row_type=Focus,
    work=_work,
    is_due=_is_due,
    forget=lambda home, _: TURNS.clear(home),
)
