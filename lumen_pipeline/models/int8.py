"""A linear layer in eight bits."""

import torch
from torch import Tensor

LARGEST_WEIGHT = 63  # AVX2 adds two products in sixteen bits, which larger ones would overflow
OUTLIERS = 16
OUTLIER_BITS = 10  # so that sixteen products add up exactly in a float's 24


class Int8Linear:
    """Each token has a range of its own and all sums are exact, so no text's result depends on its batch.

    A few of a transformer's channels are far larger than the rest, and would use up that range. They are found in
    `typical`, which holds rows of ordinary input, and are multiplied apart. That more than halves the error.
    """

    def __init__(self, weight: Tensor, bias: Tensor, typical: Tensor) -> None:
        self._outliers = typical.var(0).topk(OUTLIERS).indices
        self._outlier_weight = _on_grid(weight[:, self._outliers]).T.contiguous()
        self._ordinary = torch.ones(weight.shape[1]).index_fill_(0, self._outliers, 0)
        self._shift = -typical.mean(0) * self._ordinary
        self._bias = bias - (weight * self._shift).sum(1)
        weight = weight * self._ordinary
        self._scales = weight.abs().amax(1).clamp_(min=1e-12) / LARGEST_WEIGHT
        codes = (weight / self._scales[:, None]).round_()
        self._packed = torch.ops.onednn.qlinear_prepack(codes.to(torch.int8), None)
        self._row_sums, self._zeros = codes.sum(1) * self._scales, torch.zeros(len(weight), dtype=torch.int64)

    def __call__(self, states: Tensor) -> Tensor:
        rows = states.flatten(0, -2)
        result = (_on_grid(rows[:, self._outliers]) @ self._outlier_weight).add_(self._bias)
        rows = torch.addcmul(self._shift, rows, self._ordinary)
        low = rows.amin(1, keepdim=True)
        step = (rows.amax(1, keepdim=True) - low).clamp_(min=1e-12) / 255
        codes = rows.mul_(1 / step).add_(0.5 - low / step).to(torch.uint8)
        sums = torch.ops.onednn.qlinear_pointwise(
            codes, 1.0, 0, self._packed, self._scales, self._zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.unflatten(result.addcmul_(sums, step).addcmul_(low, self._row_sums), 0, states.shape[:-1])


def _on_grid(rows: Tensor) -> Tensor:
    """Each row in whole multiples of one power of two."""
    exponents = torch.frexp(rows.abs().amax(1, keepdim=True).clamp_(min=1e-12)).exponent
    unit = torch.exp2(exponents.float() - OUTLIER_BITS)
    return (rows / unit).round_().mul_(unit)
