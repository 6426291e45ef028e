"""The one resource of reflection's assets."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager

import dagster as dg
from pydantic import Field

from lumen_pipeline.core.times import parse_as_of, utc_now
from lumen_pipeline.maintenance.lock import run_lock
from lumen_pipeline.reflection.tick import Tick, open_tick
from lumen_pipeline.resources.instance import fail_killed_run, marked_running, prune_instance
from lumen_pipeline.store.home import Home


class TickResource(dg.ConfigurableResource[Tick]):
    """One tick of reflection. It holds the home as a run does, but is no run in the audit or in `lumen status`."""

    home: str = Field(description="The home folder.")
    as_of: str | None = Field(default=None, description="The tick's clock. Default: now.")
    profile: str | None = Field(default=None, description="The attention profile. Default: the one in the settings.")

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Generator[Tick, None, None]:
        home = Home.locate(self.home)
        with run_lock(home), _marked(home, context):
            yield open_tick(home, parse_as_of(self.as_of) if self.as_of else utc_now(), self.profile)


def given_tick(tick: Tick) -> dg.ResourceDefinition:
    """Return the resource for a caller that holds the run lock."""

    def provide(context: dg.InitResourceContext) -> Iterator[Tick]:
        with _marked(tick.home, context):
            yield tick

    return dg.ResourceDefinition(provide)


@contextmanager
def _marked(home: Home, context: dg.InitResourceContext) -> Iterator[None]:
    assert context.instance is not None and context.run is not None, "the resource is only used inside runs"
    fail_killed_run(home, context.instance)
    prune_instance(home, context.instance, utc_now())
    with marked_running(home, context.run.run_id):
        yield
