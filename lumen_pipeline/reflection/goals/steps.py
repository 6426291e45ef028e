"""Split goals into steps. An LLM writes a method with slots, which similar goals then reuse at no cost."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from pydantic import BaseModel, Field, model_validator

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.text import one_line
from lumen_pipeline.models.embedder import Embedder
from lumen_pipeline.models.llm.task import Item, Task, read_prompt
from lumen_pipeline.reflection.goals.rows import Goal

MAX_STEPS, MAX_NEEDS, MAX_SLOTS, MAX_STEP_LENGTH = 8, 2, 3, 200
# "Learn {subject}" fits both Spanish and welding, but its steps do not. Like goals are at least this close.
MIN_SIMILARITY = 0.6

SLOT = re.compile(r"\{(\w+)\}")


class Method(BaseModel):
    """The LLM's reply: steps and open questions, with slots that `pattern` fills from a goal."""

    steps: list[str]
    pattern: str
    needs: list[str] = Field(default_factory=list)

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        """Reject an unusable reply, which then counts as failed, is asked for again and is never cached."""
        texts = [*self.steps, *self.needs]
        if not self.steps or not all(0 < len(one_line(text)) <= MAX_STEP_LENGTH for text in (*texts, self.pattern)):
            raise ValueError("there is no step, or one is empty or too long")
        if not {slot for text in texts for slot in SLOT.findall(text)} <= set(SLOT.findall(self.pattern)):
            raise ValueError("a step has a slot that the pattern lacks")
        return self

    def fit(self, statement: str) -> dict[str, str] | None:
        """Return the words that fill the slots, or None if the pattern does not match."""
        parts = SLOT.split(one_line(self.pattern).rstrip("."))
        names = parts[1::2]
        if len(names) > MAX_SLOTS or not parts[0].strip():
            return None
        match = re.fullmatch("(.+?)".join(map(re.escape, parts[::2])), statement, re.IGNORECASE)
        return dict(zip(names, match.groups(), strict=True)) if match else None


SPLIT = Task("split", "reflect", read_prompt(__package__, "split"), Method, 200, activity="Splitting goals")


@dataclass(frozen=True)
class Plan:
    """A method applied to a goal."""

    goal: Goal
    method: Method
    written_for: Goal

    @cached_property
    def steps(self) -> list[Goal]:
        goal = self.goal
        return [
            Goal(
                goal_id=content_hash(goal.goal_id, text),
                parent_id=goal.goal_id,
                subject=goal.subject,
                statement=text,
                origin="decomposed",
                created_at=goal.created_at,
                updated_at=goal.created_at,
                step=number,
                method=one_line(self.method.pattern),
                needs=tuple(self._filled(self.method.needs)[:MAX_NEEDS]) if number == 1 else (),
                message_keys=tuple(sorted({*_origins(goal), *_origins(self.written_for)})),
            )
            for number, text in enumerate(self._filled(self.method.steps)[:MAX_STEPS], start=1)
        ]

    def _filled(self, texts: Sequence[str]) -> list[str]:
        """Fill the slots. A line whose slot stays empty, because the pattern misses its own goal, is left out."""
        words = self.method.fit(self.goal.statement) or {}
        fillable = [text for text in texts if set(SLOT.findall(text)) <= words.keys()]
        return list(
            dict.fromkeys(one_line(SLOT.sub(lambda slot: words[slot[1]], text)).rstrip(".") for text in fillable)
        )


def split_item(goal: Goal) -> Item:
    return Item({"goal": goal.statement}, _origins(goal))


def plan_goals(
    goals: Sequence[Goal], cached: Sequence[Method | None], ask: Callable[[Goal], Method | None], embedder: Embedder
) -> list[Plan]:
    """Return a plan for each goal that has a method, can reuse one or gets one from `ask`.

    `cached` has each goal's own method from an earlier tick. Only an active goal that needs no review is asked about.
    """
    plans = [Plan(goal, method, goal) for goal, method in zip(goals, cached, strict=True) if method]
    for goal in sorted((g for g, method in zip(goals, cached, strict=True) if not method), key=lambda g: g.created_at):
        written = sorted((plan for plan in plans if plan.goal is plan.written_for), key=lambda p: p.goal.created_at)
        if like := next((plan for plan in written if _is_reusable(plan, goal, embedder)), None):
            plans.append(Plan(goal, like.method, like.goal))
        elif goal.status == "active" and not goal.review and (method := ask(goal)):
            plans.append(Plan(goal, method, goal))
    return plans


def _is_reusable(plan: Plan, goal: Goal, embedder: Embedder) -> bool:
    """Return True if the goal is like the plan's own, and no step of the method names that one's details."""
    own = plan.method.fit(plan.goal.statement)
    if own is None or plan.method.fit(goal.statement) is None:
        return False
    lines = " ".join([*plan.method.steps, *plan.method.needs]).casefold()
    if any(words.casefold() in lines for words in own.values()):
        return False
    first, second = embedder.embed([plan.goal.statement, goal.statement], [_origins(plan.goal), _origins(goal)])
    return float(first @ second) >= MIN_SIMILARITY


def _origins(goal: Goal) -> tuple[str, ...]:
    return (goal.message_key,) if goal.message_key else ()
