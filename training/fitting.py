"""What the training jobs share: the split, the loop, the saved files, and training a pair classifier."""

import json
import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from safetensors.torch import save_file
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.nn import functional

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.models.classifier import log_odds
from lumen_pipeline.models.encoder import PairNetwork, encode_pairs
from lumen_pipeline.models.recurrent import ScreenNetwork
from lumen_pipeline.models.runtime import AdaptedNetwork, batches, device
from lumen_pipeline.models.weights import Weights
from training.markup import DATA

Row = TypeVar("Row")

REPORT_STEPS = 25


@dataclass(frozen=True)
class Pair:
    label: str
    first: str
    second: str


@dataclass(frozen=True)
class Decision:
    """A threshold on the summed probability of some labels."""

    labels: tuple[str, ...]
    beta: float


def is_held_out(family: str, percent: int = 8) -> bool:
    """Return True if the examples that share this text are held out for choosing thresholds."""
    return int(content_hash(family), 16) % 100 < percent


def fit(
    rates: Mapping[nn.Module, float],
    epochs: Sequence[Sequence[Row]],
    length_of: Callable[[Row], int],
    loss_of: Callable[[list[Row]], Tensor],
    report: Callable[[], None],
    budget: int,
) -> None:
    """Train each part at its rate on each epoch's rows, in batches of `budget` tokens. Call `report` after each."""
    # Jitter changes which examples share a batch from one epoch to the next.
    plans = [list(batches([length_of(row) + random.uniform(0, 4) for row in rows], budget, 1)) for rows in epochs]
    steps = sum(map(len, plans))
    network = nn.ModuleList(rates)
    groups = [
        {"params": [each for each in part.parameters() if each.requires_grad], "lr": rate}
        for part, rate in rates.items()
    ]
    optimiser = torch.optim.AdamW(groups, fused=True)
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
            if len(losses) % REPORT_STEPS == 0:
                mean, taken = sum(losses[-REPORT_STEPS:]) / REPORT_STEPS, time.monotonic() - started
                print(f"step {len(losses)} of {steps}: loss {mean:.3f}, {taken:.0f} s", flush=True)
        network.eval()
        report()


def resume(weights: Weights, network: AdaptedNetwork) -> None:
    """Load the saved weights to continue from, if there are any."""
    if weights.tensors.exists():
        network.load(weights)


def save(weights: Weights, network: AdaptedNetwork | ScreenNetwork, card: dict[str, Any]) -> None:
    """Write the trained tensors and the card. The file has 16 bits for each number, which halves its size."""
    weights.folder.mkdir(parents=True, exist_ok=True)
    save_file({name: each.half().contiguous() for name, each in network.trained_tensors().items()}, weights.tensors)
    weights.tensors.chmod(0o644)
    save_card(weights, card)


def save_card(weights: Weights, card: dict[str, Any]) -> None:
    weights.tensors.with_suffix(".json").write_text(json.dumps(card, indent=1) + "\n", encoding="utf-8")


def best_threshold(scored: Sequence[tuple[float, bool]], positives: int, beta: float) -> tuple[float, dict[str, float]]:
    """Return the threshold with the best F-beta, and its precision and recall. A beta under 1 favours precision."""

    def measure(threshold: float) -> tuple[float, float, float]:
        kept = [right for score, right in scored if score >= threshold]
        precision, recall = sum(kept) / max(len(kept), 1), sum(kept) / max(positives, 1)
        return (1 + beta**2) * precision * recall / (beta**2 * precision + recall or 1), precision, recall

    # The mean over nearby thresholds keeps one lucky example from deciding.
    threshold = max(range(10, 96), key=lambda n: sum(measure((n + step) / 100)[0] for step in range(-4, 5))) / 100
    _, precision, recall = measure(threshold)
    return threshold, {"precision": round(precision, 3), "recall": round(recall, 3)}


def regression(chances: Sequence[Sequence[float]], outcomes: Sequence[bool]) -> list[float]:
    """Return the coefficients by which `calibrated` turns each row of chances into the probability of its outcome."""
    fitted = LogisticRegression().fit([[*map(log_odds, row)] for row in chances], outcomes)
    return [round(float(each), 3) for each in (*fitted.intercept_, *fitted.coef_[0])]


def read_pairs(folder: str) -> Iterator[Pair]:
    for path in sorted((DATA / folder).glob("*.tsv")):
        for line in path.read_text(encoding="utf-8").splitlines():
            yield Pair(*line.split("\t"))


def split(pairs: Sequence[Pair]) -> tuple[list[Pair], list[Pair]]:
    """Return the pairs to train on, and the held-out ones."""
    return [each for each in pairs if not is_held_out(each.first)], [each for each in pairs if is_held_out(each.first)]


def train_classifier(
    weights: Weights,
    labels: Sequence[str],
    epochs: Sequence[Sequence[Pair]],
    held_out: Sequence[Pair],
    decisions: dict[str, Decision],
) -> None:
    """Train a pair classifier. After each epoch, choose its thresholds on the held-out pairs and save it."""
    network = PairNetwork(len(labels))
    resume(weights, network)

    def loss(pairs: list[Pair]) -> Tensor:
        logits = network(encode_pairs([(pair.first, pair.second) for pair in pairs]))
        targets = torch.tensor([labels.index(pair.label) for pair in pairs], device=device())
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
        save(weights, network, card)

    def length_of(pair: Pair) -> int:
        return len(encode_pairs([(pair.first, pair.second)])[0])

    fit({network.model: 1e-3, network.head: 3e-4}, epochs, length_of, loss, report, budget=1100)
