"""The small model that spares the tagger the passages that plainly hold no fact: tasks, questions and pasted text.

It gives those their voices itself. Wherever it is in doubt, of a fact or of whose words they are, the tagger reads.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from lumen_pipeline.models.cache import Origins, ResultCache
from lumen_pipeline.models.memory import Unloadable
from lumen_pipeline.models.tagger import (
    DECODER_VERSION,
    TEXT,
    VOICES,
    Passage,
    Stretch,
    Tags,
    decode_voices,
    network_inputs,
    tokenise,
)
from lumen_pipeline.models.weights import Weights

if TYPE_CHECKING:
    from lumen_pipeline.models.recurrent import ScreenNetwork

Reading = tuple[dict[str, float], tuple[Stretch, ...]]
"""How likely a passage is to need the tagger, for each reason, and its voices."""

READING: TypeAdapter[Reading] = TypeAdapter(Reading)
OWN = VOICES.index("own")
BORROWED = [VOICES.index("material"), VOICES.index("invention")]


class Screen(Unloadable):
    def __init__(self, weights: Weights, results: ResultCache) -> None:
        self.weights = weights
        self._results = results

    def tag(self, passages: Sequence[Passage], personal: Sequence[bool], origins: Origins) -> list[Tags | None]:
        """Return the tags of each passage that needs no more reading, and None for the others.

        `personal` says which have a first-person pronoun. Most facts are in those, so their threshold is lower.
        """
        model = f"{self.weights.version} {DECODER_VERSION}"
        blobs = self._results.fetch(model, passages, origins, self._compute, "Screening messages")
        return [
            Tags((), stretches, (), None) if is_plain(doubts, is_personal, self.weights.card["thresholds"]) else None
            for (doubts, stretches), is_personal in zip(map(READING.validate_json, blobs), personal, strict=True)
        ]

    def _compute(self, passages: list[Passage]) -> list[bytes]:
        return [READING.dump_json(reading) for reading in read(self._network, passages)]

    @cached_property
    def _network(self) -> "ScreenNetwork":
        from lumen_pipeline.models.recurrent import ScreenNetwork

        return ScreenNetwork(len(VOICES)).load(self.weights)


def is_plain(doubts: Mapping[str, float], is_personal: bool, thresholds: Mapping[str, float]) -> bool:
    limits = {**thresholds, "fact": thresholds["personal_fact" if is_personal else "fact"]}
    return all(doubt < limits[reason] for reason, doubt in doubts.items())


def read(network: "ScreenNetwork", passages: Sequence[Passage]) -> list[Reading]:
    """Read the passages with this network, without the cache."""
    tokenised, readings = [tokenise(passage) for passage in passages], []
    for each, outputs in zip(tokenised, network.probabilities(*network_inputs(tokenised)), strict=True):
        rows = [row for row, (section, _, _) in enumerate(each.words) if section == TEXT]
        offsets, facts, voices = [each.words[row][1:] for row in rows], outputs[rows, 0], outputs[rows, 1:]
        readings.append((_doubts(facts, voices), decode_voices(offsets, voices)))
    return readings


def _doubts(facts: NDArray[np.float32], voices: NDArray[np.float32]) -> dict[str, float]:
    """Return the chance of a fact, of the person's own voice, and of a mistake about whose words they are."""
    borrowed = voices[:, BORROWED].sum(1)
    found = {"fact": facts.max(), "own": voices[:, OWN].max(), "voice": np.minimum(borrowed, 1 - borrowed).mean()}
    return {reason: round(float(doubt), 4) for reason, doubt in found.items()}
