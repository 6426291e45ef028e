"""Reflection: a chain of tasks over the published store, and then the publishing of their tables."""

from collections.abc import Callable

import dagster as dg

from lumen_pipeline.assets.common import code_version, reporting, schema
from lumen_pipeline.assets.memory import beliefs, store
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
from lumen_pipeline.resources.tables import Result
from lumen_pipeline.steps.tuning.versions import Tuning

GROUP = "reflection"
VERSION = code_version("reflection")


@dg.asset(deps=[beliefs, store], group_name=GROUP, code_version=VERSION, metadata=schema(Scrutiny))
def scrutinies(tick: dg.ResourceParam[Tick]) -> Result:
    """A row is one look of the skeptic at a confident belief: for conflicts, or against its source."""
    return _run_task(tick, "Looking for missed conflicts", audit_beliefs)


@dg.asset(deps=[scrutinies], group_name=GROUP, code_version=VERSION, metadata=schema(Resonance))
def resonances(tick: dg.ResourceParam[Tick]) -> Result:
    """A row is a link between two beliefs of different topics that changed together."""
    return _run_task(tick, "Linking what changed together", link_resonances)


@dg.asset(deps=[resonances], group_name=GROUP, code_version=VERSION, metadata=schema(Goal))
def goals(tick: dg.ResourceParam[Tick]) -> Result:
    """A row is a goal or a step of one: found in the user's words, added by them, or proposed."""
    return _run_task(tick, "Following goals", update_goals)


@dg.asset(deps=[goals], group_name=GROUP, code_version=VERSION, metadata=schema(Question))
def questions(tick: dg.ResourceParam[Tick]) -> Result:
    """A row is a question: on a tension, a fading belief, an overdue plan, or as raised."""
    return _run_task(tick, "Forming questions", form_questions)


@dg.asset(deps=[questions], group_name=GROUP, code_version=VERSION, metadata=schema(Focus))
def attention(tick: dg.ResourceParam[Tick]) -> Result:
    """A row is one turn of attention: the belief, question or goal that won it, and why."""
    return _run_task(tick, "Thinking", focus_attention)


@dg.asset(deps=[attention], group_name=GROUP, code_version=VERSION, metadata=schema(Finding))
def findings(tick: dg.ResourceParam[Tick]) -> Result:
    """A row is what a web page says on an open question that the memory could not answer."""
    return _run_task(tick, "Investigating questions", research_questions)


@dg.asset(deps=[findings], group_name=GROUP, code_version=VERSION, metadata=schema(Synthesis))
def digest(tick: dg.ResourceParam[Tick]) -> Result:
    """A row is a dated page of what was learned, what changed and what is open since the last one."""
    return _run_task(tick, "Writing the digest", write_digest)


@dg.asset(deps=[digest], group_name=GROUP, code_version=VERSION, metadata=schema(Tuning))
def tunings(tick: dg.ResourceParam[Tick]) -> Result:
    """A row is one head of an adopted tuning. After new corrections, says whether a better one exists."""
    return _run_task(tick, "Trying tunings", suggest_tuning)


@dg.asset(deps=[tunings], group_name=GROUP, code_version=VERSION, metadata=schema(Thought))
def thoughts(tick: dg.ResourceParam[Tick]) -> Result:
    """A row is a thought. This step swaps reflection's tables into the store."""
    return _run_task(tick, "Publishing the thoughts", finish_tick)


def _run_task(tick: Tick, doing: str, task: Callable[[Tick], int]) -> Result:
    """Run a task that returns its number of rows, and report its counts and warnings."""
    thought, warned = len(tick.thoughts), len(tick.warnings)
    with reporting(doing, tick.models, tick.tiers.session, tick.run_id, lambda *found: tick.warnings.extend(found)):
        rows = task(tick)
    for warning in dict.fromkeys(tick.warnings[warned:]):
        dg.get_dagster_logger().warning(warning)
    counts = {"dagster/row_count": rows, "tick": tick.number, "thoughts": len(tick.thoughts) - thought}
    return dg.MaterializeResult(metadata=counts)
