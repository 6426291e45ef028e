"""The one pretrained encoder under all of Lumen's heads, with a small low-rank adapter for each job."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from lumen_pipeline.models.loading import load_pretrained
from lumen_pipeline.models.weights import ENCODER

WIDTH = 768
HEADS = 12
LAYERS = 6
MAX_TOKENS = 512
BATCH_TOKENS = 1024
ADAPTED_FROM = 2  # the layers below stay as pretrained, so training runs them once for each text
RANK = 16


@dataclass(frozen=True, slots=True)
class Pretrained:
    tokenizer: Any
    model: Any
    positions: list[tuple[Tensor, Tensor]]
    """For each layer, every relative position as a query and as a key."""


@cache
def pretrained() -> Pretrained:
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    tokenizer = load_pretrained(ENCODER, lambda local: AutoTokenizer.from_pretrained(ENCODER, local_files_only=local))
    model = load_pretrained(
        ENCODER, lambda local: AutoModelForSequenceClassification.from_pretrained(ENCODER, local_files_only=local)
    )
    model.eval().requires_grad_(False)
    stack = model.deberta.encoder
    with torch.inference_mode(False), torch.no_grad():
        relative = stack.get_rel_embedding()[None]
        attentions = [layer.attention.self for layer in stack.layer]
        positions = [(_split(each.query_proj(relative)), _split(each.key_proj(relative))) for each in attentions]
    return Pretrained(tokenizer, model, positions)


class Adapter(nn.Module):
    """A low-rank correction to one frozen linear layer. It starts at zero."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.down = nn.Parameter(torch.randn(RANK, inputs) / inputs**0.5)
        self.up = nn.Parameter(torch.zeros(outputs, RANK))

    def forward(self, states: Tensor) -> Tensor:
        return functional.linear(functional.linear(states, self.down), self.up)


class Encoder(nn.Module):
    """DeBERTa's forward pass over the pretrained weights. Only the adapters are its own parameters.

    It projects the relative positions once rather than for every batch, and attends only to the distances that occur.
    On short texts that is most of the difference to the library's own pass.
    """

    def __init__(self, depth: int = LAYERS) -> None:
        super().__init__()
        self.depth = depth
        shapes = {"query": (1, 1), "value": (1, 1), "attended": (1, 1), "widen": (1, 4), "narrow": (4, 1)}
        self.adapters = nn.ModuleDict(
            {
                f"{name}{layer}": Adapter(inputs * WIDTH, outputs * WIDTH)
                for layer in range(ADAPTED_FROM, depth)
                for name, (inputs, outputs) in shapes.items()
            }
        )

    def forward(self, ids: Tensor, mask: Tensor) -> list[Tensor]:
        """The states after each adapted layer."""
        return self._run(range(ADAPTED_FROM, self.depth), self.unadapted(ids, mask), mask)

    def unadapted(self, ids: Tensor, mask: Tensor) -> Tensor:
        """The states after the lower layers, which training never changes."""
        return self._run(range(ADAPTED_FROM), pretrained().model.deberta.embeddings(input_ids=ids, mask=mask), mask)[-1]

    def _run(self, depths: range, states: Tensor, mask: Tensor) -> list[Tensor]:
        deberta = pretrained().model.deberta
        distances = deberta.encoder.get_rel_pos(states)[0]
        buckets = (distances + deberta.config.position_buckets).clamp(0, 2 * deberta.config.position_buckets - 1)
        padding = torch.zeros(mask.shape).masked_fill(~mask, -torch.inf)[:, None, None]
        layers = []
        for depth in depths:
            layer = deberta.encoder.layer[depth]
            dropout = partial(functional.dropout, p=0.1, training=self.training and depth >= ADAPTED_FROM)
            attended = self._attend(depth, layer.attention.self, states, buckets, padding)
            output = layer.attention.output
            states = output.LayerNorm(states + dropout(self._linear(f"attended{depth}", output.dense, attended)))
            wide = functional.gelu(self._linear(f"widen{depth}", layer.intermediate.dense, states))
            states = layer.output.LayerNorm(states + dropout(self._linear(f"narrow{depth}", layer.output.dense, wide)))
            layers.append(states)
        return layers

    def _attend(self, depth: int, attention: Any, states: Tensor, buckets: Tensor, padding: Tensor) -> Tensor:
        query = _split(self._linear(f"query{depth}", attention.query_proj, states))
        value = _split(self._linear(f"value{depth}", attention.value_proj, states))
        key = _split(attention.key_proj(states))
        low, high = int(buckets.min()), int(buckets.max()) + 1
        as_query, as_key = (table[0, :, low:high] for table in pretrained().positions[depth])
        index = (buckets - low).expand(len(states), HEADS, -1, -1)
        scores = query @ key.mT
        scores = scores + torch.einsum("bhtd,hpd->bhtp", query, as_key).gather(-1, index)
        scores = scores + torch.einsum("bhtd,hpd->bhtp", key, as_query).gather(-1, index.mT).mT
        weights: Tensor = (scores / (3 * query.shape[-1]) ** 0.5 + padding).softmax(-1)
        return (weights @ value).transpose(1, 2).flatten(2)

    def _linear(self, name: str, frozen: nn.Module, states: Tensor) -> Tensor:
        result: Tensor = frozen(states)
        return result + self.adapters[name](states) if name in self.adapters else result


def _split(states: Tensor) -> Tensor:
    return torch.unflatten(states, -1, (HEADS, -1)).transpose(1, 2)


def padded(sequences: Sequence[Sequence[int]], filler: int = 0) -> tuple[Tensor, Tensor]:
    """The sequences as one matrix, and the mask of its real entries."""
    values = nn.utils.rnn.pad_sequence([torch.tensor(each) for each in sequences], True, filler)
    lengths = torch.tensor([len(each) for each in sequences])
    return values, torch.arange(values.shape[1]) < lengths[:, None]


def batches(lengths: Sequence[float], budget: int = BATCH_TOKENS) -> Iterator[list[int]]:
    """Indices grouped by like length, each group within a budget of padded tokens."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[index] > budget:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
