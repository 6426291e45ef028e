"""Set up one tick."""

from datetime import datetime

from lumen_pipeline.core.settings.llm import BackendName
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.models.llm.usage import UsageLog
from lumen_pipeline.reflection.state import last_tick
from lumen_pipeline.reflection.tick import RUN_PREFIX, Tick
from lumen_pipeline.reflection.tiers import Tiers, backends_of
from lumen_pipeline.steps.context import RunContext
from lumen_pipeline.steps.llm import open_llm
from lumen_pipeline.store.home import Home


def open_tick(
    home: Home,
    now: datetime,
    profile: str | None = None,
    backend: BackendName | None = None,
    max_cost: float | None = None,
) -> Tick:
    """Nothing is loaded or called until a faculty asks for it. `max_cost` takes the place of the day's cap."""
    build = RunContext(home, as_of=now)
    settings = build.settings
    profile = profile or settings.reflection.profile
    settings.reflection.named(profile)
    if max_cost is None:
        max_cost = min(settings.llm.max_cost, max(0.0, settings.reflection.max_cost_per_day - spent_today(home)))
    llm = open_llm(home, backend, max_cost)
    llm.accounts.budget.raised_by = "--max-cost or reflection.max_cost_per_day"
    tiers = Tiers(llm, backends_of(settings.reflection, llm.settings, named=backend is not None))
    tick = Tick(home, now, settings, build.models, tiers, profile, last_tick(home).number + 1)
    llm.accounts.run_id = tick.run_id
    return tick


def spent_today(home: Home) -> float:
    """By the wall clock, whatever the tick's: the money is real."""
    today = utc_now().date()
    calls = (call for call in UsageLog(home.history).calls() if (call.run_id or "").startswith(RUN_PREFIX))
    return round(sum(call.cost for call in calls if call.called_at.date() == today), 6)
