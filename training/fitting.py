"""What the training jobs share: the split, the loop and the saved files."""

import json
import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.models.encoder import Encoder
from lumen_pipeline.models.hardware import Linear
from lumen_pipeline.models.pair_network import PairNetwork, encode_pairs
from lumen_pipeline.models.weights import Weights
from training.int8 import FrozenLinear
from training.markup import DATA

Row = TypeVar("Row")

REPORTED = 25  # steps


@dataclass(frozen=True)
class Pair:
    label: str
    first: str
    second: str


def is_held_out(family: str, percent: int = 8) -> bool:
    """Whether examples that share this text are kept back for choosing thresholds."""
    return int(content_hash(family), 16) % 100 < percent


def batches(lengths: Sequence[float], budget: int = 1024) -> Iterator[list[int]]:
    """Indices grouped by like length, each group within a budget of padded tokens."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[index] > budget:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


class Int8Encoder(Encoder):
    def pretrained(self, weight: Tensor, bias: Tensor) -> Linear:
        return FrozenLinear(weight, bias)


def fit(
    network: nn.Module,
    rates: Sequence[tuple[nn.Module, float]],
    epochs: Sequence[Sequence[Row]],
    length_of: Callable[[Row], int],
    loss_of: Callable[[list[Row]], Tensor],
    report: Callable[[], None],
    budget: int,
) -> None:
    """Train the given parts on each epoch's rows. `report` is called after each epoch."""
    # Jitter changes which examples share a batch from one epoch to the next.
    plans = [list(batches([length_of(row) + random.uniform(0, 4) for row in rows], budget)) for rows in epochs]
    steps = sum(map(len, plans))
    optimiser = torch.optim.AdamW([{"params": part.parameters(), "lr": rate} for part, rate in rates], fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda n: min((n + 1) / (0.03 * steps), 1 - n / steps))
    started, losses = time.monotonic(), []
    for rows, plan in zip(epochs, plans, strict=True):
        random.shuffle(plan)
        network.train()
        for batch in plan:
            loss = loss_of([rows[index] for index in batch])
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            schedule.step()
            losses.append(loss.item())
            if len(losses) % REPORTED == 0:
                mean, taken = sum(losses[-REPORTED:]) / REPORTED, time.monotonic() - started
                print(f"step {len(losses)} of {steps}: loss {mean:.3f}, {taken:.0f} s", flush=True)
        network.eval()
        report()


def resume(weights: Weights, network: nn.Module) -> None:
    """Go on from the saved weights, where there are any."""
    if weights.tensors.exists():
        network.load_state_dict(load_file(weights.tensors), strict=False)


def save(weights: Weights, tensors: Mapping[str, Tensor], card: dict[str, Any]) -> None:
    weights.folder.mkdir(parents=True, exist_ok=True)
    save_file({name: tensor.half().contiguous() for name, tensor in tensors.items()}, weights.tensors)
    weights.tensors.chmod(0o644)
    save_card(weights, card)


def save_card(weights: Weights, card: dict[str, Any]) -> None:
    weights.tensors.with_suffix(".json").write_text(json.dumps(card, indent=1) + "\n", encoding="utf-8")


def best_threshold(scored: Sequence[tuple[float, bool]], positives: int, beta: float) -> tuple[float, dict[str, float]]:
    """The threshold with the best F-beta, and its precision and recall. A beta under 1 favours precision."""

    def measure(threshold: float) -> tuple[float, float, float]:
        kept = [right for score, right in scored if score >= threshold]
        precision, recall = sum(kept) / max(len(kept), 1), sum(kept) / max(positives, 1)
        return (1 + beta**2) * precision * recall / (beta**2 * precision + recall or 1), precision, recall

    # The mean over nearby thresholds keeps one lucky example from deciding.
    threshold = max(range(10, 96), key=lambda n: sum(measure((n + step) / 100)[0] for step in range(-4, 5))) / 100
    _, precision, recall = measure(threshold)
    return threshold, {"precision": round(precision, 3), "recall": round(recall, 3)}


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
