"""Train a classifier over two texts, and choose its thresholds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from lumen_pipeline.models.pair_network import PairNetwork, encode_pairs
from lumen_pipeline.models.weights import Weights
from training.fitting import Int8Encoder, Pair, best_threshold, fit, is_held_out, resume, save
from training.markup import DATA


@dataclass(frozen=True)
class Decision:
    """A threshold on the summed probability of some labels."""

    labels: tuple[str, ...]
    beta: float


def read_pairs(folder: str) -> Iterator[Pair]:
    for path in sorted((DATA / folder).glob("*.tsv")):
        for line in path.read_text(encoding="utf-8").splitlines():
            yield Pair(*line.split("\t"))


def split(pairs: Sequence[Pair]) -> tuple[list[Pair], list[Pair]]:
    return [each for each in pairs if not is_held_out(each.first)], [each for each in pairs if is_held_out(each.first)]


def train_classifier(
    weights: Weights,
    labels: Sequence[str],
    epochs: Sequence[Sequence[Pair]],
    held_out: Sequence[Pair],
    decisions: dict[str, Decision],
) -> None:
    network = PairNetwork(len(labels))
    network.encoder = Int8Encoder(first_only=True)
    resume(weights, network)

    def loss(pairs: list[Pair]) -> Tensor:
        logits = network(encode_pairs([(pair.first, pair.second) for pair in pairs]))
        targets = torch.tensor([labels.index(pair.label) for pair in pairs])
        return functional.cross_entropy(logits, targets, label_smoothing=0.02)

    def report() -> None:
        rows = network.probabilities([(pair.first, pair.second) for pair in held_out])
        card: dict[str, Any] = {"labels": labels, "thresholds": {}, "held_out": {}}
        for name, decision in decisions.items():
            scored = [
                (sum(row[labels.index(each)] for each in decision.labels), pair.label in decision.labels)
                for pair, row in zip(held_out, rows, strict=True)
            ]
            found = best_threshold(scored, sum(right for _, right in scored), decision.beta)
            card["thresholds"][name], card["held_out"][name] = found
        print(card, flush=True)
        save(weights, network.state_dict(), card)

    def length_of(pair: Pair) -> int:
        return len(encode_pairs([(pair.first, pair.second)])[0])

    fit(network, [(network.head, 3e-4), (network.encoder, 1e-3)], epochs, length_of, loss, report, budget=1100)
