"""Candidate pairs from the lists of claims in `data/lives`, found by the pipeline's own neighbour search."""

import tempfile
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from lumen_pipeline.claims.neighbours import anonymised, earlier_neighbours
from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.core.settings import Settings
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.embedder import Embedder
from training.fitting import Pair
from training.markup import read_blocks


def candidate_pairs() -> Iterator[tuple[str, int | None, Pair]]:
    """Each pair with its subject and its rank among the neighbours. A labelled pair that the search missed has none."""
    settings = Settings()
    with tempfile.TemporaryDirectory() as folder:
        embedder = Embedder(settings.models.embedding, ResultCache(Path(folder)))
        for block in read_blocks("lives"):
            subject, claims, labels = parse_life(block)
            neighbours = earlier_neighbours(list(claims.values()), embedder, settings.claims.neighbours)
            for later, found in neighbours.items():
                for rank, earlier in enumerate(found):
                    label = labels.pop((earlier.claim_id, later), "compatible")
                    yield subject, rank, _pair(label, earlier, claims[later])
            for (missed, later), label in labels.items():
                yield subject, None, _pair(label, claims[missed], claims[later])


def _pair(label: str, earlier: Claim, later: Claim) -> Pair:
    return Pair(label, anonymised(earlier.statement, earlier.subject), anonymised(later.statement, later.subject))


def parse_life(block: str) -> tuple[str, dict[str, Claim], dict[tuple[str, str], str]]:
    subject, *lines = block.strip().splitlines()
    claims, labels = {}, {}
    for line in filter(None, lines):
        numbered, _, relations = line.partition(" | ")
        number, _, statement = numbered.partition(" ")
        claims[number] = Claim(
            *(number, subject, statement, "factual", "stated", "situation", subject),
            *(number, "", "", int(number), "", 0, 0, datetime.min, False),
        )
        for label, earlier in (relation.split() for relation in relations.split(",") if relation):
            labels[earlier, number] = label
    return subject, claims, labels
