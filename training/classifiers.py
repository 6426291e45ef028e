"""Train the two pair classifiers: claim against claim, and source against claim."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import torch
from torch import Tensor
from torch.nn import functional

from lumen_pipeline.claims.neighbours import anonymised
from lumen_pipeline.claims.premise import write_premise
from lumen_pipeline.models.pair_network import PairNetwork, encode_pairs
from lumen_pipeline.models.weights import Weights
from lumen_pipeline.rows.claims import Verdict
from training.corruptions import extractor_pairs
from training.fitting import Pair, RememberingEncoder, batches, best_threshold, fit, is_held_out, save
from training.lives import candidate_pairs
from training.markup import DATA, read_blocks
from training.subjects import shared_subject

HEAD_EPOCHS = 10
RELATIONS = ("same", "update", "direct", "nuance", "compatible")
SYMMETRIC = ("same", "direct")


@dataclass(frozen=True)
class Decision:
    """A threshold on the summed probability of some labels."""

    labels: tuple[str, ...]
    beta: float


RELATED = {
    "same": Decision(("same",), 0.7),
    "clash": Decision(("update", "direct"), 0.7),
    "retire": Decision(("update", "direct"), 0.4),
}
VERDICTS = get_args(Verdict)
# Refusing a true claim loses a fact, and most of what the tagger marks is true.
VERIFIED = {"verified": Decision(("verified",), 2)}


def train_pairs(weights: Weights) -> None:
    taught, held_out, _ = _relation_pairs()
    _train(weights, RELATIONS, taught, held_out, RELATED, epochs=4)


def harden_pairs(weights: Weights) -> None:
    """Go on from the saved pair model with a new draw, and with every compatible pair that still misleads it."""
    taught, held_out, spare = _relation_pairs()
    network = PairNetwork(len(RELATIONS))
    network.encoder = RememberingEncoder(network.encoder)
    rows = weights.load_into(network).probabilities([(pair.first, pair.second) for pair in spare])
    misleading = [pair for pair, row in zip(spare, rows, strict=True) if row[RELATIONS.index("compatible")] < 0.8]
    _train(weights, RELATIONS, taught + misleading, held_out, RELATED, epochs=2, resume=True)


def _relation_pairs() -> tuple[list[Pair], list[Pair], list[Pair]]:
    """The pairs to teach, those kept back, and the compatible ones that were not drawn."""
    taught, held_out = _split([_anonymised(pair) for pair in read_pairs("pairs")])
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


def train_support(weights: Weights) -> None:
    _train(weights, VERDICTS, *_support_pairs(read_blocks("spans")), VERIFIED, epochs=2)


def refine_support(weights: Weights) -> None:
    """Go on from the saved verifier with a new draw of slips, now also from the whole histories."""
    marked = read_blocks("conversations") * 2 + read_blocks("spans")[::-1]
    _train(weights, VERDICTS, *_support_pairs(marked), VERIFIED, epochs=2, resume=True)


def _support_pairs(marked: Sequence[str]) -> tuple[list[Pair], list[Pair]]:
    taught, held_out = _split([Pair(pair.label, _premise(pair.first), pair.second) for pair in read_pairs("support")])
    for text, pair in extractor_pairs(marked):
        (held_out if is_held_out(text) else taught).append(pair)
    return taught, held_out


def read_pairs(folder: str) -> Iterator[Pair]:
    for path in sorted((DATA / folder).glob("*.tsv")):
        for line in path.read_text(encoding="utf-8").splitlines():
            yield Pair(*line.split("\t"))


def _split(pairs: Sequence[Pair]) -> tuple[list[Pair], list[Pair]]:
    return [each for each in pairs if not is_held_out(each.first)], [each for each in pairs if is_held_out(each.first)]


def _anonymised(pair: Pair) -> Pair:
    subject = shared_subject(pair.first, pair.second)
    return Pair(pair.label, anonymised(pair.first, subject), anonymised(pair.second, subject))


def _premise(source: str) -> str:
    turns = [turn.partition(": ") for turn in source.split(" // ")]
    return write_premise([(speaker, words) for speaker, _, words in turns])


def _train(
    weights: Weights,
    labels: Sequence[str],
    taught: Sequence[Pair],
    held_out: Sequence[Pair],
    decisions: dict[str, Decision],
    epochs: int,
    resume: bool = False,
) -> None:
    network = PairNetwork(len(labels))
    network.encoder = RememberingEncoder(network.encoder)
    network.eval()
    sequences = encode_pairs([(pair.first, pair.second) for pair in taught])
    lengths = [len(sequence) for sequence in sequences]
    targets = torch.tensor([labels.index(pair.label) for pair in taught])
    if resume:
        weights.load_into(network)
    else:
        _warm_up(network, sequences, targets)

    def full_loss(batch: list[int]) -> Tensor:
        logits = network(encode_pairs([_either_way(taught[i]) for i in batch]))
        return functional.cross_entropy(logits, targets[batch], label_smoothing=0.03)

    def calibrate() -> dict[str, Any]:
        rows = network.probabilities([(pair.first, pair.second) for pair in held_out])
        card: dict[str, Any] = {"thresholds": {}, "held_out": {}}
        for name, decision in decisions.items():
            scored = [
                (sum(row[labels.index(each)] for each in decision.labels), pair.label in decision.labels)
                for pair, row in zip(held_out, rows, strict=True)
            ]
            found = best_threshold(scored, sum(right for _, right in scored), decision.beta)
            card["thresholds"][name], card["held_out"][name] = found
        return card

    print(f"before: {calibrate()}", flush=True)
    rates = [(network.head, 2e-4), (network.encoder, 1e-3)]
    fit(network, rates, epochs, lengths, full_loss, lambda: str(calibrate()), budget=700)
    save(weights, network, {"examples": len(taught), "labels": labels, **calibrate()})


def _warm_up(network: PairNetwork, sequences: Sequence[Sequence[int]], targets: Tensor) -> None:
    """Train the head alone, so that its first random gradients do not reach the adapters."""
    lengths, features = [len(sequence) for sequence in sequences], {}
    with torch.no_grad():
        for batch in batches(lengths):
            features |= dict(zip(batch, network.features([sequences[i] for i in batch]), strict=True))

    def loss(batch: list[int]) -> Tensor:
        return functional.cross_entropy(network.head(torch.stack([features[i] for i in batch])), targets[batch])

    fit(network, [(network.head, 2e-3)], HEAD_EPOCHS, lengths, loss, lambda: "head only", budget=1500)


def _either_way(pair: Pair) -> tuple[str, str]:
    flip = pair.label in SYMMETRIC and random.random() < 0.5
    return (pair.second, pair.first) if flip else (pair.first, pair.second)
