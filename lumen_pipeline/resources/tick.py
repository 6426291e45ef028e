"""The one resource of reflection's assets."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import dagster as dg
from pydantic import Field

from lumen_pipeline.core.times import parse_as_of, utc_now
from lumen_pipeline.maintenance.lock import run_lock
from lumen_pipeline.reflection.tick import Tick, open_tick
from lumen_pipeline.resources.instance import fail_killed_run, marked_running, prune_instance
from lumen_pipeline.steps.context import RunContext
from lumen_pipeline.store.home import Home


@dataclass
class Ticking:
    """A tick is no run of the pipeline, so the audit of runs and `lumen status` do not count it."""

    tick: Tick

    @cached_property
    def build(self) -> RunContext:
        """The tick's models and LLM, in the form in which steps are reported."""
        build = RunContext(self.tick.home, as_of=self.tick.now)
        build.models, build.llm, build.run_id = self.tick.models, self.tick.tiers.session, self.tick.run_id
        return build


class TickResource(dg.ConfigurableResource[Ticking]):
    """One tick of reflection. It holds the home as a run does."""

    home: str = Field(description="The home folder.")
    as_of: str | None = Field(default=None, description="The tick's clock. Default: now.")
    profile: str | None = Field(default=None, description="The attention profile. Default: the one in the settings.")

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Generator[Ticking, None, None]:
        home = Home.locate(self.home)
        with run_lock(home), _marked(home, context):
            yield Ticking(open_tick(home, parse_as_of(self.as_of) if self.as_of else utc_now(), self.profile))


def given_tick(ticking: Ticking) -> dg.ResourceDefinition:
    """The resource for a caller that holds the run lock."""

    def provide(context: dg.InitResourceContext) -> Iterator[Ticking]:
        with _marked(ticking.tick.home, context):
            yield ticking

    return dg.ResourceDefinition(provide)


@contextmanager
def _marked(home: Home, context: dg.InitResourceContext) -> Iterator[None]:
    assert context.instance is not None and context.run is not None, "the resource is only used inside runs"
    fail_killed_run(home, context.instance)
    prune_instance(home, context.instance, utc_now())
    with marked_running(home, context.run.run_id):
        yield
