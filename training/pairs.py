"""Train the pair model: claim against claim."""

import random

from lumen_pipeline.claims.neighbours import anonymised
from lumen_pipeline.models.pair_network import PairNetwork
from lumen_pipeline.models.weights import Weights
from training.classifiers import Decision, read_pairs, split, train_classifier
from training.fitting import Pair, is_held_out
from training.lives import candidate_pairs
from training.subjects import shared_subject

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
