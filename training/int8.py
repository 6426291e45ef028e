"""Frozen products in eight bits, forwards and backwards, which nearly halves the time of training on a processor."""

import torch
from torch import Tensor

from lumen_pipeline.models.hardware import Linear, fast_linear


class FrozenLinear:
    """It takes its first input, and its first gradient, as typical of the rest."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self._weight = weight.detach()
        self._bias = torch.zeros(len(weight)) if bias is None else bias
        self._forward: Linear | None = None
        self._backward: Linear | None = None

    def __call__(self, states: Tensor) -> Tensor:
        return _Product.apply(states, self) if states.requires_grad else self.forward(states)

    def forward(self, states: Tensor) -> Tensor:
        self._forward = self._forward or fast_linear(self._weight, self._bias, states.flatten(0, -2))
        return self._forward(states)

    def backward(self, gradient: Tensor) -> Tensor:
        if self._backward is None:
            rows = gradient.flatten(0, -2)
            # Mirrored, since a gradient's scale changes and it has no mean worth taking out.
            typical = torch.cat([rows, -rows])
            self._backward = fast_linear(self._weight.T.contiguous(), torch.zeros(self._weight.shape[1]), typical)
        return self._backward(gradient)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context, states: Tensor, product: FrozenLinear) -> Tensor:
        context.product = product
        return product.forward(states).detach()

    @staticmethod
    def backward(context, gradient: Tensor) -> tuple[Tensor, None]:
        return context.product.backward(gradient), None
