"""The `[reflection]` section."""

from typing import Self

from pydantic import Field, model_validator

from lumen_pipeline.core.settings.llm import BackendName
from lumen_pipeline.core.settings.sections import Section, Share
from lumen_pipeline.errors import LumenError


class Mix(Section):
    """How often each kind of thought is tried first. Only the ratios count."""

    elaborate: int = Field(default=25, ge=0, description="Say what a belief rests on and how it has stood.")
    critique: int = Field(default=20, ge=0, description="Look for what is weak in it.")
    connect: int = Field(default=20, ge=0, description="Relate it to a belief from elsewhere.")
    abstract: int = Field(default=15, ge=0, description="Find the pattern that it is part of.")
    question: int = Field(default=20, ge=0, description="Find what is worth asking about it.")

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not any(weight for _, weight in self):
            raise ValueError("at least one kind of thought needs a weight")
        return self


class Profile(Section):
    novelty: Share = Field(default=0.3, description="The pull of what is new.")
    momentum: Share = Field(default=0.5, description="The pull of the topic in hand. It also dulls tension.")
    interrupt: Share = Field(default=0.7, description="The score at which a conflict breaks into a train of thought.")
    boredom: Share = Field(default=0.1, description="The pull of what has been left alone.")
    depth: Share = Field(default=0.5, description="The pull of what matters and is not settled.")
    mix: Mix = Mix()


PRESETS = {
    "default": Profile(),
    "focused": Profile(
        novelty=0.2,
        momentum=0.8,
        interrupt=0.8,
        boredom=0.05,
        depth=0.8,
        mix=Mix(elaborate=40, critique=30, connect=10, abstract=10, question=10),
    ),
    "butterfly": Profile(
        novelty=0.8,
        momentum=0.2,
        interrupt=0.3,
        boredom=0.3,
        depth=0.2,
        mix=Mix(elaborate=10, critique=10, connect=40, abstract=20, question=20),
    ),
    "adhd_like": Profile(
        novelty=0.5,
        momentum=0.9,
        interrupt=0.9,
        boredom=0.4,
        depth=0.6,
        mix=Mix(elaborate=20, critique=15, connect=25, abstract=15, question=25),
    ),
}


class ReflectionSettings(Section):
    profile: str = Field(default="default", description="The attention profile: a preset, or one of `profiles`.")
    profiles: dict[str, Profile] = Field(default={}, description="Your own profiles, by name.")
    local: BackendName | None = Field(
        default=None, description="The back end of the local tier. Default: the home's, if that is free."
    )
    frontier: BackendName | None = Field(
        default=None, description="The back end of the frontier tier. Default: the home's, if that is paid."
    )
    max_cost_per_day: float = Field(
        default=0.5, ge=0, allow_inf_nan=False, description="The most that reflection may spend in a UTC day."
    )
    thoughts_per_tick: int = Field(default=6, ge=1, description="How many turns of attention a tick has.")
    thoughts_per_change: int = Field(default=18, ge=0, description="How many turns follow a change, or a new day.")
    keep_days: int = Field(default=180, ge=1, description="How long thoughts and digests are kept.")

    @property
    def all_profiles(self) -> dict[str, Profile]:
        return PRESETS | self.profiles

    def named(self, name: str) -> Profile:
        if name not in self.all_profiles:
            raise LumenError(f"no profile is called {name!r}; there are {', '.join(self.all_profiles)}")
        return self.all_profiles[name]

    @model_validator(mode="after")
    def _known_profile(self) -> Self:
        if self.profile not in self.all_profiles:
            raise ValueError(f"no profile is called {self.profile!r}; there are {', '.join(self.all_profiles)}")
        return self
