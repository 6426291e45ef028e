"""The one pretrained encoder under all of Lumen's heads, with a small low-rank adapter for each job."""

from collections.abc import Sequence
from functools import cache, partial
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from lumen_pipeline.models import deberta
from lumen_pipeline.models.deberta import LAYERS, WIDTH
from lumen_pipeline.models.hardware import Linear, device, exact_linear, fast_linear, in_batches
from lumen_pipeline.models.layers import PROJECTIONS, Layer, MakeLinear, make_layer

Network = TypeVar("Network", bound=nn.Module)

ADAPTED_FROM = 2  # the layers below stay as pretrained, so training runs them once for each text
RANK = 16
DROPOUT = 0.1
ORDINARY_TEXT = (
    "Assistant: Shall I draft it? Ada: yes please. I took over the allotment in March 2021, and my brother still says "
    "that we can't afford the £40 rent, though he's never grown a thing. also the build fails on 3.12, why",
    "Ada keeps an allotment, and prefers short answers.",
)


class Adapter(nn.Module):
    """A low-rank correction to one frozen linear layer. It starts at zero."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.down = nn.Parameter(torch.randn(RANK, inputs) / inputs**0.5)
        self.up = nn.Parameter(torch.zeros(outputs, RANK))

    def forward(self, states: Tensor) -> Tensor:
        return functional.linear(functional.linear(states, self.down), self.up)


class Encoder(nn.Module):
    """DeBERTa's forward pass over the pretrained weights. Only the adapters are its own parameters."""

    def __init__(self, depth: int = LAYERS, first_only: bool = False) -> None:
        """With `first_only`, the last layer works out the first token alone."""
        super().__init__()
        self.depth = depth
        self.first_only = first_only
        self.device = torch.device("cpu")
        shapes = {"query": (1, 1), "value": (1, 1), "attended": (1, 1), "widen": (1, 4), "narrow": (4, 1)}
        self.adapters = nn.ModuleDict(
            {
                f"{name}{layer}": Adapter(inputs * WIDTH, outputs * WIDTH)
                for layer in range(ADAPTED_FROM, depth)
                for name, (inputs, outputs) in shapes.items()
            }
        )
        self._layers = [_layer(number, self.device, partial(self._trainable, number)) for number in range(depth)]

    def freeze(self) -> None:
        """Fold the adapters into the weights."""
        self.device = device()
        with torch.no_grad():
            own = [_layer(n, self.device, partial(self._folded, n)) for n in range(ADAPTED_FROM, self.depth)]
        self._layers = [*_shared_layers(), *own]

    def forward(self, ids: Tensor, mask: Tensor) -> list[Tensor]:
        """The states after each adapted layer."""
        return self._run(range(ADAPTED_FROM, self.depth), self.unadapted(ids, mask), mask)

    def unadapted(self, ids: Tensor, mask: Tensor) -> Tensor:
        """The states after the lower layers, which training never changes."""
        return self._run(range(ADAPTED_FROM), deberta.embed(ids), mask)[-1]

    def _run(self, depths: range, states: Tensor, mask: Tensor) -> list[Tensor]:
        padding = torch.where(mask, 0, -torch.inf)[:, None, None]
        found = []
        for depth in depths:
            states = self._layers[depth](
                states,
                partial(_bias, depth, padding),
                dropout=DROPOUT if self.training and depth >= ADAPTED_FROM else 0,
                first_only=self.first_only and depth == self.depth - 1,
            )
            found.append(states)
        return found

    def _adapters(self, depth: int, name: str) -> list[Adapter | None]:
        """For each of the equal stretches of a product's output, its adapter."""
        found = dict(self.adapters.named_children())
        names = PROJECTIONS if name == "project" else [name]
        return [each if isinstance(each := found.get(f"{part}{depth}"), Adapter) else None for part in names]

    def pretrained(self, weight: Tensor, bias: Tensor) -> Linear:
        """One of the pretrained products, while the adapters learn."""
        return exact_linear(weight, bias)

    def _trainable(self, depth: int, name: str, weight: Tensor, bias: Tensor) -> Linear:
        pretrained, adapters = self.pretrained(weight, bias), self._adapters(depth, name)

        def adapted(states: Tensor) -> Tensor:
            parts = zip(pretrained(states).chunk(len(adapters), -1), adapters, strict=True)
            return torch.cat([part + adapter(states) if adapter else part for part, adapter in parts], -1)

        return adapted

    def _folded(self, depth: int, name: str, weight: Tensor, bias: Tensor) -> Linear:
        adapters = self._adapters(depth, name)
        parts = zip(weight.chunk(len(adapters)), adapters, strict=True)
        folded = torch.cat([part + each.up @ each.down if each else part for part, each in parts])
        return _product(depth, name, folded, bias)


def frozen(network: Network) -> Network:
    """The network on the fastest hardware. It can read, but no longer learn."""
    for module in network.to(device()).modules():
        if isinstance(module, Encoder):
            module.freeze()
    return network


def _layer(number: int, on: torch.device, linear: MakeLinear) -> Layer:
    return make_layer(deberta.tensors(on), number, deberta.HEADS, deberta.SCALE, deberta.EPSILON, linear)


@cache
def _shared_layers() -> list[Layer]:
    return [_layer(number, device(), partial(_product, number)) for number in range(ADAPTED_FROM)]


def _product(depth: int, name: str, weight: Tensor, bias: Tensor) -> Linear:
    return fast_linear(weight, bias, _typical_inputs()[depth, name])


@cache
def _typical_inputs() -> dict[tuple[int, str], Tensor]:
    """What each of the pretrained model's products is given as it reads an ordinary text."""
    found = {}

    def recording(depth: int, name: str, weight: Tensor, bias: Tensor) -> Linear:
        def product(states: Tensor) -> Tensor:
            found[depth, name] = states[0]
            return functional.linear(states, weight, bias)

        return product

    def read(_: list[int]) -> list[Tensor]:
        states = deberta.embed(torch.tensor([ids]))
        for depth in range(LAYERS):
            states = _layer(depth, states.device, partial(recording, depth))(
                states, partial(deberta.position_scores, depth)
            )
        return [states]

    ids = deberta.tokenizer().encode(*ORDINARY_TEXT).ids
    in_batches([len(ids)], read)  # on one core, so that the number of cores leaves no mark on any result
    return found


def _bias(depth: int, padding: Tensor, query: Tensor, key: Tensor) -> Tensor:
    return deberta.position_scores(depth, query, key) + padding


def padded(
    sequences: Sequence[Sequence[int]], filler: int = 0, on: torch.device | None = None
) -> tuple[Tensor, Tensor]:
    """The sequences as one matrix, and the mask of its real entries."""
    values = nn.utils.rnn.pad_sequence([torch.tensor(each) for each in sequences], True, filler)
    lengths = torch.tensor([len(each) for each in sequences])
    return values.to(on), (torch.arange(values.shape[1]) < lengths[:, None]).to(on)
