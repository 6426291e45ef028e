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
from lumen_pipeline.models.pair_network import PairNetwork
from lumen_pipeline.models.weights import Weights
from training.fitting import Decision, Pair, is_held_out, read_pairs, split, train_classifier
from training.markup import read_blocks

RELATIONS = ("same", "update", "direct", "nuance", "compatible")
SYMMETRIC = ("same", "direct")
RELATED = {
    "same": Decision(("same",), 0.7),
    "clash": Decision(("update", "direct"), 0.7),
    "retire": Decision(("update", "direct"), 0.4),
}


def train_pairs(weights: Weights) -> None:
    taught, held_out, _ = _relation_pairs()
    train_classifier(weights, RELATIONS, [[*map(_either_way, taught)] for _ in range(4)], held_out, RELATED)


def harden_pairs(weights: Weights) -> None:
    """Go on from the saved pair model with a new draw, and with every compatible pair that still misleads it."""
    taught, held_out, spare = _relation_pairs()
    rows = weights.load_into(PairNetwork(len(RELATIONS))).probabilities([(pair.first, pair.second) for pair in spare])
    taught += [pair for pair, row in zip(spare, rows, strict=True) if row[RELATIONS.index("compatible")] < 0.8]
    train_classifier(weights, RELATIONS, [[*map(_either_way, taught)] for _ in range(2)], held_out, RELATED)


def _relation_pairs() -> tuple[list[Pair], list[Pair], list[Pair]]:
    """The pairs to teach, those kept back, and the compatible ones that were not drawn."""
    taught, held_out = split([_anonymised(pair) for pair in read_pairs("pairs")])
    spare = []
    for subject, rank, pair in candidate_pairs():
        if is_held_out(subject, 15):
            held_out += [] if rank is None else [pair]
        # The nearest of the compatible pairs teach the most.
        elif pair.label != "compatible" or random.random() < 0.9 / (1 + (rank or 0)):
            taught.append(pair)
        else:
            spare.append(pair)
    return taught, held_out, spare


def _anonymised(pair: Pair) -> Pair:
    subject = shared_subject(pair.first, pair.second)
    return Pair(pair.label, anonymised(pair.first, subject), anonymised(pair.second, subject))


def _either_way(pair: Pair) -> Pair:
    flip = pair.label in SYMMETRIC and random.random() < 0.5
    return Pair(pair.label, pair.second, pair.first) if flip else pair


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


NAME = re.compile(r"(?!(?:The|An?|All|Each|Every|Both|No|In|On|At)\b)\b[^\W\da-z_][\w-]+")


def shared_subject(first: str, second: str) -> str:
    """The label before a colon, else "the user", else the first name that both statements hold."""
    if label := re.match(r"([\w -]{2,30}): ", first):
        return label[1]
    if DEFAULT_USER.lower() in first.lower():
        return DEFAULT_USER
    return next((name for name in NAME.findall(first) if name in NAME.findall(second)), PLACEHOLDER_NAME)
