"""Reflection: a chain of faculties after the store, and the publishing of what they thought."""

from collections.abc import Callable

import dagster as dg

from lumen_pipeline.assets.factories import column_schema
from lumen_pipeline.assets.memory import beliefs, store
from lumen_pipeline.assets.reporting import Events, run_step
from lumen_pipeline.core.rows.pages import Synthesis
from lumen_pipeline.reflection.attention.scoring import Focus
from lumen_pipeline.reflection.attention.thinking import focus_attention
from lumen_pipeline.reflection.audit.skeptic import Scrutiny, audit_beliefs
from lumen_pipeline.reflection.digest import write_digest
from lumen_pipeline.reflection.goals.rows import Goal
from lumen_pipeline.reflection.goals.tracking import update_goals
from lumen_pipeline.reflection.questions.queue import form_questions
from lumen_pipeline.reflection.questions.rows import Question
from lumen_pipeline.reflection.research.rows import Finding
from lumen_pipeline.reflection.research.service import research_questions
from lumen_pipeline.reflection.resonator import Resonance, link_resonances
from lumen_pipeline.reflection.state import Thought
from lumen_pipeline.reflection.tasks import finish_tick
from lumen_pipeline.reflection.tick import Tick
from lumen_pipeline.reflection.tuning.service import suggest_tuning
from lumen_pipeline.steps.context import Outcome, RunContext
from lumen_pipeline.steps.tuning.versions import Tuning
from lumen_pipeline.steps.versions import code_version

GROUP = "reflection"
VERSION = code_version("reflection")


def _asset(
    name: str, work: Callable[[Tick], int], deps: list[dg.AssetsDefinition], doing: str, description: str, row: type
) -> dg.AssetsDefinition:
    @dg.asset(
        name=name,
        deps=deps,
        group_name=GROUP,
        description=description,
        code_version=VERSION,
        metadata=column_schema(row),
        required_resource_keys={"tick"},
    )
    def asset(context: dg.AssetExecutionContext) -> Events:
        tick = context.resources.tick.tick

        def step(build: RunContext) -> Outcome:
            thought, warned = len(tick.thoughts), len(tick.warnings)
            rows = work(tick)
            counts = {"tick": tick.number, "thoughts": len(tick.thoughts) - thought}
            return Outcome(rows, counts=counts, warnings=list(dict.fromkeys(tick.warnings[warned:])))

        yield from run_step(context, context.resources.tick.build, doing, step)

    return asset


STEPS = (
    (
        "scrutinies",
        audit_beliefs,
        "Looking for missed conflicts",
        "A row is one look of the skeptic at a confident belief: for conflicts, or against its source.",
        Scrutiny,
    ),
    (
        "resonances",
        link_resonances,
        "Linking what changed together",
        "A row is a link between two beliefs of different topics that changed together.",
        Resonance,
    ),
    (
        "goals",
        update_goals,
        "Following goals",
        "A row is a goal or a step of one: found in the user's words, added by them, or proposed.",
        Goal,
    ),
    (
        "questions",
        form_questions,
        "Forming questions",
        "A row is a question: on a tension, a fading belief, an overdue plan, or as raised.",
        Question,
    ),
    (
        "attention",
        focus_attention,
        "Thinking",
        "A row is one turn of attention: the belief, question or goal that won it, and why.",
        Focus,
    ),
    (
        "findings",
        research_questions,
        "Investigating questions",
        "One row is what a web page says on an open question that the memory could not answer.",
        Finding,
    ),
    (
        "digest",
        write_digest,
        "Writing the digest",
        "A row is a dated page of what was learned, what changed and what is open since the last one.",
        Synthesis,
    ),
    (
        "tunings",
        suggest_tuning,
        "Trying tunings",
        "A row is one head of an adopted tuning. After new corrections, says whether a better one exists.",
        Tuning,
    ),
    (
        "thoughts",
        finish_tick,
        "Publishing the thoughts",
        "A row is a thought. This step swaps reflection's tables into the store.",
        Thought,
    ),
)


def _chain() -> list[dg.AssetsDefinition]:
    chain: list[dg.AssetsDefinition] = []
    for name, work, doing, description, row in STEPS:
        chain.append(_asset(name, work, chain[-1:] or [beliefs, store], doing, description, row))
    return chain


ASSETS = _chain()
