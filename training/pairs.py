"""Train the pair model: claim against claim."""

import random
import re
import tempfile
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from lumen_pipeline.claims.neighbours import PLACEHOLDER_NAME, anonymised, earlier_neighbours
from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.core.settings import DEFAULT_USER, Settings
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.embedder import Embedder
from lumen_pipeline.models.encoder import PairNetwork
from lumen_pipeline.models.weights import Weights
from training.fitting import Decision, Pair, is_held_out, read_pairs, split, train_classifier
from training.markup import read_blocks

RELATIONS = ("same", "update", "direct", "nuance", "compatible")
SYMMETRIC = ("same", "direct")
DECISIONS = {
    "same": Decision(("same",), 0.7),
    "clash": Decision(("update", "direct"), 0.7),
    "retire": Decision(("update", "direct"), 0.4),
}
NAME = re.compile(r"(?!(?:The|An?|All|Each|Every|Both|No|In|On|At)\b)\b[^\W\da-z_][\w-]+")


def train_pairs(weights: Weights) -> None:
    train, held_out, _ = _relation_pairs()
    train_classifier(weights, RELATIONS, [[*map(_maybe_swapped, train)] for _ in range(4)], held_out, DECISIONS)


def harden_pairs(weights: Weights) -> None:
    """Train the saved pair model further, on a new sample and on every compatible pair that still misleads it."""
    train, held_out, spare = _relation_pairs()
    network = PairNetwork(len(RELATIONS)).load(weights).merge()
    rows = network.probabilities([(pair.first, pair.second) for pair in spare])
    train += [pair for pair, row in zip(spare, rows, strict=True) if row[RELATIONS.index("compatible")] < 0.8]
    train_classifier(weights, RELATIONS, [[*map(_maybe_swapped, train)] for _ in range(2)], held_out, DECISIONS)


def _relation_pairs() -> tuple[list[Pair], list[Pair], list[Pair]]:
    """Return the pairs to train on, the held-out ones, and the compatible ones that were not sampled."""
    train, held_out = split([_anonymised(pair) for pair in read_pairs("pairs")])
    spare = []
    for subject, rank, pair in candidate_pairs():
        if is_held_out(subject, 15):
            held_out += [] if rank is None else [pair]
        # The nearest of the compatible pairs teach the most.
        elif pair.label != "compatible" or random.random() < 0.9 / (1 + (rank or 0)):
            train.append(pair)
        else:
            spare.append(pair)
    return train, held_out, spare


def _anonymised(pair: Pair) -> Pair:
    subject = shared_subject(pair.first, pair.second)
    return Pair(pair.label, anonymised(pair.first, subject), anonymised(pair.second, subject))


def _maybe_swapped(pair: Pair) -> Pair:
    flip = pair.label in SYMMETRIC and random.random() < 0.5
    return Pair(pair.label, pair.second, pair.first) if flip else pair


def candidate_pairs() -> Iterator[tuple[str, int | None, Pair]]:
    """Yield the pairs that the pipeline's neighbour search finds in `data/lives`, each with its subject and rank.

    A labelled pair that the search missed has no rank.
    """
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
        if statement.startswith("> "):
            statement = f"{subject} said: “{statement[2:]}”."
        claims[number] = Claim(
            *(number, subject, statement, "factual", "stated", "situation", subject),
            *(number, "", "", int(number), "", 0, 0, datetime.min, False),
        )
        for label, earlier in (relation.split() for relation in relations.split(",") if relation):
            labels[earlier, number] = label
    return subject, claims, labels


def shared_subject(first: str, second: str) -> str:
    """Guess the subject: the label before a colon, else "the user", else the first name that both hold."""
    if label := re.match(r"([\w -]{2,30}): ", first):
        return label[1]
    if DEFAULT_USER.lower() in first.lower():
        return DEFAULT_USER
    return next((name for name in NAME.findall(first) if name in NAME.findall(second)), PLACEHOLDER_NAME)
