"""Set up one tick."""

from datetime import datetime

from lumen_pipeline.errors import LumenError
from lumen_pipeline.reflection.tick import Tick
from lumen_pipeline.reflection.tiers import Tiers, backends_of
from lumen_pipeline.settings.llm import BackendName
from lumen_pipeline.steps.build import Build
from lumen_pipeline.steps.llm import open_llm
from lumen_pipeline.store.home import Home


def open_tick(
    home: Home,
    now: datetime,
    profile: str | None = None,
    backend: BackendName | None = None,
    max_cost: float | None = None,
) -> Tick:
    """Nothing is loaded or called until a faculty asks for it."""
    build = Build(home, as_of=now)
    settings = build.settings
    profile = profile or settings.reflection.profile
    if profile not in settings.reflection.all_profiles:
        raise LumenError(f"no profile is called {profile!r}; there are {', '.join(settings.reflection.all_profiles)}")
    llm = open_llm(home, backend, max_cost)
    tiers = Tiers(llm, backends_of(settings.reflection, llm.settings, named=backend is not None))
    return Tick(home, now, settings, build.models, tiers, profile)
