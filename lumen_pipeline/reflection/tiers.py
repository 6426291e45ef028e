"""Choose the model for a thought: none (arithmetic), a local one or a frontier one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic

from lumen_pipeline.core.settings.llm import BackendName, LlmSettings
from lumen_pipeline.core.settings.reflection import ReflectionSettings
from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.llm.backend import backend_info
from lumen_pipeline.models.llm.session import Llm
from lumen_pipeline.models.llm.task import Answer, Item, Task
from lumen_pipeline.reflection.state import Tier

LOCAL_FROM, FRONTIER_FROM = 0.3, 0.7
DOWNWARDS: tuple[Tier, ...] = ("frontier", "local", "arithmetic")


@dataclass(frozen=True)
class Consultation(Generic[Answer]):
    """An LLM's answer. Without one, the tier is arithmetic and the cost is that of the failed attempts."""

    answer: Answer | None
    tier: Tier
    cost: float


def tier_for(score: float) -> Tier:
    """Return the tier that an attention score from 0 to 1 deserves."""
    return "frontier" if score >= FRONTIER_FROM else "local" if score >= LOCAL_FROM else "arithmetic"


def backends_of(reflection: ReflectionSettings, llm: LlmSettings, named: bool = False) -> dict[Tier, BackendName]:
    """Return the back end of each tier that has one. A back end `named` on the command line is the only one used."""
    chosen: dict[Tier, BackendName] = {}
    if (own := llm.backend_for("reflect")) != "none":
        chosen["frontier" if _is_paid(own, llm) else "local"] = own
    if not named:
        if reflection.local not in (None, "none") and _is_paid(reflection.local, llm):
            raise LumenError("lumen.toml: reflection.local names a paid back end: make it reflection.frontier")
        settings: dict[Tier, BackendName | None] = {"local": reflection.local, "frontier": reflection.frontier}
        chosen |= {tier: backend for tier, backend in settings.items() if backend}
    return {tier: backend for tier, backend in chosen.items() if backend != "none"}


class Tiers:
    """The LLM of each tier. All of them spend from the one budget of `llm`."""

    def __init__(self, llm: Llm, backends: dict[Tier, BackendName]) -> None:
        self.session, self.backends = llm, backends
        self._accounts = llm.accounts
        self._llms = {tier: llm.through(backend) for tier, backend in backends.items()}

    def check(self) -> None:
        """Raise now if a tier lacks a key, a package or a file."""
        for llm in self._llms.values():
            llm.check()

    def best(self, wanted: Tier = "frontier") -> Tier:
        """Return the wanted tier, or else the best available one below it."""
        return next(iter(self._available(wanted)), "arithmetic")

    def llm(self, wanted: Tier = "frontier") -> Llm | None:
        """Return the LLM of that tier, which serves every route, or None if there is none."""
        return self._llms.get(self.best(wanted))

    def consult(self, task: Task[Answer], item: Item, wanted: Tier = "frontier") -> Consultation[Answer]:
        """Ask the wanted tier. If it is missing, fails or would exceed the cap, ask the one below."""
        before = self._accounts.cost
        for tier in self._available(wanted):
            (answer,) = self._llms[tier].answers(task, [item])
            if answer is not None:
                return Consultation(answer, tier, round(self._accounts.cost - before, 6))
        return Consultation(None, "arithmetic", round(self._accounts.cost - before, 6))

    def _available(self, wanted: Tier) -> Sequence[Tier]:
        return [tier for tier in DOWNWARDS[DOWNWARDS.index(wanted) :] if tier in self._llms]


def _is_paid(backend: BackendName, llm: LlmSettings) -> bool:
    terms = backend_info(backend, llm)
    return bool(terms.input_price or terms.output_price)
