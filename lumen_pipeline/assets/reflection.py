"""Reflection: a chain of faculties after the store, and the publishing of what they thought."""

from collections.abc import Callable

import dagster as dg

from lumen_pipeline.assets.factories import column_schema
from lumen_pipeline.assets.memory import beliefs, store
from lumen_pipeline.assets.reporting import Events, run_step
from lumen_pipeline.core.rows.reflection import Thought
from lumen_pipeline.reflection.tasks.faculties import FACULTIES
from lumen_pipeline.reflection.tasks.ticking import finish_tick
from lumen_pipeline.reflection.tick import Tick
from lumen_pipeline.steps.context import Outcome, RunContext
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


def _chain() -> list[dg.AssetsDefinition]:
    chain: list[dg.AssetsDefinition] = []
    for each in FACULTIES:
        deps = chain[-1:] or [beliefs, store]
        chain.append(_asset(each.name, each.work, deps, each.doing, each.description, each.row_type))
    description = "A row is a thought. This step swaps reflection's tables into the store."
    return [*chain, _asset("thoughts", finish_tick, chain[-1:], "Publishing the thoughts", description, Thought)]


ASSETS = _chain()
