"""What the three training jobs share: the split, the loop and the saved files."""

import json
import random
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from lumen_pipeline.ids import digest
from lumen_pipeline.models.encoder import Encoder
from lumen_pipeline.models.hardware import short_floats
from lumen_pipeline.models.weights import Weights


@dataclass(frozen=True)
class Pair:
    label: str
    first: str
    second: str


def is_held_out(family: str, percent: int = 8) -> bool:
    """Whether examples that share this text are kept back for choosing thresholds."""
    return int(digest(family), 16) % 100 < percent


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


class RememberingEncoder(Encoder):
    """Keeps each text's states from the unadapted layers, so that later epochs skip those."""

    def __init__(self, like: Encoder) -> None:
        super().__init__(like.depth, like.first_only)
        self._known: dict[tuple[int, ...], Tensor] = {}

    def forward(self, ids: Tensor, mask: Tensor) -> list[Tensor]:
        with torch.autocast("cpu", enabled=short_floats() == torch.bfloat16):
            return [states.float() for states in super().forward(ids, mask)]

    def unadapted(self, ids: Tensor, mask: Tensor) -> Tensor:
        keys = [tuple(row[real].tolist()) for row, real in zip(ids, mask, strict=True)]
        new = [index for index, key in enumerate(keys) if key not in self._known]
        if new:
            for index, states in zip(new, super().unadapted(ids[new], mask[new]), strict=True):
                self._known[keys[index]] = states[mask[index]].half()
        return nn.utils.rnn.pad_sequence([self._known[key] for key in keys], batch_first=True).float()


def fit(
    network: nn.Module,
    rates: Sequence[tuple[nn.Module, float]],
    epochs: int,
    lengths: Sequence[int],
    loss_of: Callable[[list[int]], Tensor],
    report: Callable[[], str],
    budget: int,
) -> None:
    """Train the given parts. `loss_of` takes a batch of example indices."""
    # Jitter changes which examples share a batch from one epoch to the next.
    plans = [list(batches([n + random.uniform(0, 6) for n in lengths], budget)) for _ in range(epochs)]
    steps = sum(map(len, plans))
    optimiser = torch.optim.AdamW([{"params": part.parameters(), "lr": rate} for part, rate in rates], fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda n: min((n + 1) / (0.05 * steps), 1 - n / steps))
    for epoch, plan in enumerate(plans):
        random.shuffle(plan)
        network.train()
        started, total = time.monotonic(), 0.0
        for batch in plan:
            loss = loss_of(batch)
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            schedule.step()
            total += loss.item()
        network.eval()
        print(
            f"epoch {epoch + 1}: loss {total / len(plan):.3f}, {report()}, {time.monotonic() - started:.0f} s",
            flush=True,
        )


def save(weights: Weights, network: nn.Module, card: dict[str, Any]) -> None:
    weights.folder.mkdir(parents=True, exist_ok=True)
    save_file({name: tensor.half().contiguous() for name, tensor in network.state_dict().items()}, weights.tensors)
    weights.tensors.chmod(0o644)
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
