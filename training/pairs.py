"""Train the pair model: claim against claim."""

import random
import re
import tempfile
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from lumen_pipeline.claims.endings import MIN_SIMILARITY, NEIGHBOURS, reported
from lumen_pipeline.claims.neighbours import PLACEHOLDER_NAME, anonymised, earlier_neighbours, nearest_earlier
from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.core.settings import DEFAULT_USER, Settings
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.embedder import Embedder
from lumen_pipeline.models.weights import Weights
from training.fitting import Decision, Pair, is_held_out, read_pairs, train_classifier
from training.markup import read_blocks

RELATIONS = ("same", "update", "direct", "nuance", "compatible")
SYMMETRIC = ("same", "direct")
HELD_OUT_PERCENT = 8
SENTENCE_PREFIX = reported(PLACEHOLDER_NAME, "").removesuffix("”.")
DECISIONS = {
    "same": Decision(("same",), 0.6),
    "clash": Decision(("update", "direct"), 0.7),
    "retire": Decision(("update", "direct"), 0.25),
    "ending": Decision(("update",), 0.35, lambda pair: pair.second.startswith(SENTENCE_PREFIX)),
}
NAME = re.compile(r"(?!(?:The|An?|All|Each|Every|Both|No|In|On|At)\b)\b[^\W\da-z_][\w-]+")


def train_pairs(weights: Weights, epochs: int = 6) -> None:
    """Train on the pairs that the pipeline would compare, and choose thresholds where clashes are as rare as in use."""
    written = [_anonymised(pair) for pair in read_pairs("pairs")]
    lives, held_out = [], []
    for subject, rank, pair in candidate_pairs():
        if not is_held_out(subject, HELD_OUT_PERCENT):
            lives.append((rank, pair))
        elif rank is not None:
            held_out.append(pair)

    def sample() -> list[Pair]:
        # The nearest of the compatible pairs teach the most.
        drawn = [
            pair for rank, pair in lives if pair.label != "compatible" or random.random() < 0.6 / (1 + (rank or 0))
        ]
        return [*map(_maybe_swapped, drawn + random.sample(written, len(written) // 4))]

    train_classifier(weights, RELATIONS, [sample() for _ in range(epochs)], held_out, DECISIONS)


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
            statements = [claim for claim in claims.values() if not claim.quote]
            sentences = [claim for claim in claims.values() if claim.quote]
            neighbours = earlier_neighbours(statements, embedder, settings.claims.neighbours)
            neighbours.update(nearest_earlier(sentences, statements, embedder, NEIGHBOURS, MIN_SIMILARITY))
            for later, found in neighbours.items():
                for rank, earlier in enumerate(found):
                    label = labels.pop((earlier.claim_id, later), "compatible")
                    yield subject, rank, _pair(label, earlier, claims[later])
            for (missed, later), label in labels.items():
                yield subject, None, _pair(label, claims[missed], claims[later])


def _pair(label: str, earlier: Claim, later: Claim) -> Pair:
    return Pair(label, anonymised(earlier.statement, earlier.subject), anonymised(later.statement, later.subject))


def parse_life(block: str) -> tuple[str, dict[str, Claim], dict[tuple[str, str], str]]:
    """Return a life's subject, its claims by number and their labels. Only raw sentences have quotes."""
    subject, *lines = block.strip().splitlines()
    claims, labels = {}, {}
    for line in filter(None, lines):
        numbered, _, relations = line.partition(" | ")
        number, _, statement = numbered.partition(" ")
        words = statement.removeprefix("> ") if statement.startswith("> ") else ""
        claims[number] = Claim(
            *(
                number,
                subject,
                reported(subject, words) if words else statement,
                "factual",
                "stated",
                "situation",
                subject,
            ),
            *(number, "", "", int(number), words, 0, 0, datetime.min, False),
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
