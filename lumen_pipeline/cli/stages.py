"""What `lumen run --only` takes: each asset's name, and the verbs of Epistemic Memory."""

from dataclasses import dataclass
from typing import Literal

import typer

FROM_SOURCES = ("sources", "messages", "summaries", "embeddings", "extracted_claims")
FROM_CLAIMS = ("deduplicated_claims", "verified_claims", "contradictions", "beliefs", "syntheses", "store")
UP_TO_TOPICS = ("sources", "messages", "summaries", "embeddings", "topics")
ASSETS = (*UP_TO_TOPICS, "extracted_claims", *FROM_CLAIMS)


@dataclass(frozen=True, slots=True)
class Stage:
    assets: tuple[str, ...] = ()
    """In their order. None means all."""
    discovery: Literal["always", "never"] | None = None
    reconcile: bool = False

    @property
    def reads_sources(self) -> bool:
        return not self.assets or self.assets[0] in FROM_SOURCES

    @property
    def publishes(self) -> bool:
        return not self.assets or "store" in self.assets


STAGES = {name: Stage((name,)) for name in ASSETS} | {
    "tag": Stage(UP_TO_TOPICS, "never"),
    "discover": Stage(UP_TO_TOPICS, "always"),
    "extract": Stage(("extracted_claims",)),
    "dedup": Stage(("deduplicated_claims",)),
    "verify": Stage(("verified_claims",)),
    "decay": Stage(("beliefs",)),
    "synthesize": Stage(("beliefs", "syntheses")),
    "write": Stage(("store",)),
    "orphan": Stage(discovery="always", reconcile=True),
    "full_synthesis": Stage(discovery="never"),
    "full": Stage(),
}


def find_stage(name: str) -> Stage:
    try:
        return STAGES[name.strip().lower().replace("-", "_")]
    except KeyError:
        choices = ", ".join(STAGES)
        raise typer.BadParameter(f"no stage is called {name!r}. Choose from {choices}", param_hint="--only") from None
