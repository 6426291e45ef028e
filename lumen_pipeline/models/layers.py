"""One transformer layer, as BERT and DeBERTa both have it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from lumen_pipeline.models.hardware import Linear

Tensors = Mapping[str, Tensor]
MakeLinear = Callable[[str, Tensor, Tensor], Linear]
"""Makes one of a layer's four products from its name, weight and bias."""
Bias = Callable[[Tensor, Tensor], Tensor]
"""From queries and keys to what is added to their scores."""

PROJECTIONS = ("query", "key", "value")
FEED_FORWARD = {"attended": "attention.output.dense", "widen": "intermediate.dense", "narrow": "output.dense"}


@dataclass(frozen=True, slots=True)
class Layer:
    heads: int
    scale: float
    project: Linear
    """To the queries, keys and values, side by side."""
    attended: Linear
    widen: Linear
    narrow: Linear
    first_norm: Linear
    second_norm: Linear

    def __call__(
        self, states: Tensor, bias: Bias | None = None, dropout: float = 0, first_only: bool = False
    ) -> Tensor:
        query, key, value = (split_heads(each, self.heads) for each in self.project(states).chunk(3, -1))
        if first_only:
            query, states = query[:, :, :1], states[:, :1]
        added = bias(query, key) if bias else None
        mixed = functional.scaled_dot_product_attention(query, key, value, added, scale=self.scale)
        states = self.first_norm(states + functional.dropout(self.attended(mixed.transpose(1, 2).flatten(2)), dropout))
        return self.second_norm(states + functional.dropout(self.narrow(functional.gelu(self.widen(states))), dropout))


def make_layer(tensors: Tensors, number: int, heads: int, scale: float, epsilon: float, linear: MakeLinear) -> Layer:
    prefix = f"encoder.layer.{number}"
    projections = [
        torch.cat([tensors[f"{prefix}.attention.self.{name}.{part}"] for name in PROJECTIONS])
        for part in ("weight", "bias")
    ]
    rest = [
        linear(name, tensors[f"{prefix}.{path}.weight"], tensors[f"{prefix}.{path}.bias"])
        for name, path in FEED_FORWARD.items()
    ]
    norms = [layer_norm(tensors, f"{prefix}.{path}", epsilon) for path in ("attention.output", "output")]
    return Layer(heads, scale, linear("project", *projections), *rest, *norms)


def layer_norm(tensors: Tensors, owner: str, epsilon: float) -> Linear:
    weight, bias = (tensors[f"{owner}.LayerNorm.{part}"] for part in ("weight", "bias"))
    return partial(functional.layer_norm, normalized_shape=weight.shape, weight=weight, bias=bias, eps=epsilon)


def split_heads(states: Tensor, heads: int) -> Tensor:
    return torch.unflatten(states, -1, (heads, -1)).transpose(1, 2)
