"""Run ticks in this process, against the Dagster instance that the UI shows."""

from dataclasses import dataclass, field
from datetime import datetime

from lumen_pipeline.core.progress import note, warn
from lumen_pipeline.core.settings.llm import BackendName
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.maintenance.lock import run_lock
from lumen_pipeline.reflection.state import Thought
from lumen_pipeline.reflection.tasks import is_idle
from lumen_pipeline.reflection.tick import Tick, open_tick
from lumen_pipeline.store.home import Home


@dataclass
class Reflected:
    ticks: int = 0
    idle: bool = False
    """Whether nothing is left to do."""
    llm_calls: int = 0
    cost: float = 0.0
    thoughts: list[Thought] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def reflect(
    home: Home,
    ticks: int,
    profile: str | None = None,
    as_of: datetime | None = None,
    backend: BackendName | None = None,
    max_cost: float | None = None,
) -> Reflected:
    """Run up to `ticks` ticks. The lock is let go between them, so a run or a forget waits for one at most."""
    done = Reflected()
    while True:
        with run_lock(home):
            left = None if max_cost is None else max(0.0, max_cost - done.cost)
            tick = open_tick(home, as_of or utc_now(), profile, backend, left)
            done.idle = is_idle(tick)
            if done.idle or done.ticks == ticks:
                return done
            known = len(tick.thoughts)
            _execute(tick, done.warnings)
        done.ticks += 1
        done.thoughts += tick.thoughts[known:]
        done.llm_calls += tick.tiers.session.accounts.counts["calls"]
        done.cost = round(done.cost + tick.tiers.session.accounts.cost, 6)


def _execute(tick: Tick, warned: list[str]) -> None:
    tick.tiers.check()
    note(f"Tick {tick.number}")

    from lumen_pipeline.cli.launch import launch_tick  # an idle tick needs no Dagster

    try:
        launch_tick(tick)
    finally:
        for warning in dict.fromkeys(tick.warnings):
            if warning not in warned:
                warned.append(warning)
                warn(warning)
