"""Where the encoders run, in what precision, and on how many cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import TypeVar

import torch
from torch import Tensor
from torch.nn import functional

from lumen_pipeline.errors import LumenError

Linear = Callable[[Tensor], Tensor]
Result = TypeVar("Result")

CPU_BATCH_TOKENS, GPU_BATCH_TOKENS = 384, 16_384
MOST_THREADS = 8  # more would mostly wait for the interpreter


@cache
def device() -> torch.device:
    """`LUMEN_DEVICE`, else the GPU that torch finds, else the processor."""
    if not (name := os.environ.get("LUMEN_DEVICE")):
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError):
        raise LumenError(f"LUMEN_DEVICE: torch cannot use {name!r} here; try cpu, cuda or mps") from None


def short_floats() -> torch.dtype:
    """Sixteen bits where the processor has instructions for them. Elsewhere they are far slower."""
    has_them = device().type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16")
    return torch.bfloat16 if has_them else torch.float32


def exact_linear(weight: Tensor, bias: Tensor) -> Linear:
    return partial(functional.linear, weight=weight, bias=bias)


def fast_linear(weight: Tensor, bias: Tensor) -> Linear:
    """In eight bits on an x86 processor, where that is at least twice as fast."""
    if device().type == "cpu" and torch.cpu.get_capabilities().get("avx2") and torch.backends.mkldnn.is_available():
        return Int8Linear(weight, bias)
    return exact_linear(weight.to(device()), bias.to(device()))


class Int8Linear:
    """Each token has a range of its own and the sums are exact, so no text's result depends on its batch."""

    LARGEST_WEIGHT = 63  # AVX2 adds two products in sixteen bits, which larger ones would overflow

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self._scales = weight.abs().amax(1).clamp_(min=1e-12) / self.LARGEST_WEIGHT
        codes = (weight / self._scales[:, None]).round_()
        self._packed = torch.ops.onednn.qlinear_prepack(codes.to(torch.int8), None)
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)
        self._row_sums, self._bias = codes.sum(1) * self._scales, bias

    def __call__(self, states: Tensor) -> Tensor:
        rows = states.flatten(0, -2)
        low = rows.amin(1, keepdim=True)
        step = (rows.amax(1, keepdim=True) - low).clamp_(min=1e-12) / 255
        codes = torch.addcmul(0.5 - low / step, rows, 1 / step).to(torch.uint8)
        sums = torch.ops.onednn.qlinear_pointwise(
            codes, 1.0, 0, self._packed, self._scales, self._zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        torch.addcmul(self._bias, sums, step, out=sums).addcmul_(low, self._row_sums)
        return torch.unflatten(sums, 0, states.shape[:-1])


def in_batches(lengths: Sequence[int], work: Callable[[list[int]], Sequence[Result]]) -> list[Result]:
    """A result for each item. `work` is given the indices of items of one length, so nothing is padded."""
    on_cpu = device().type == "cpu"
    budget = CPU_BATCH_TOKENS if on_cpu else GPU_BATCH_TOKENS
    batches: list[list[int]] = []
    for index in sorted(range(len(lengths)), key=lambda each: -lengths[each]):
        if not batches or lengths[batches[-1][0]] != lengths[index] or len(batches[-1]) * lengths[index] >= budget:
            batches.append([])
        batches[-1].append(index)
    # A batch for each core is faster than all cores on one batch, whose steps are too small to share.
    cores = torch.get_num_threads()
    pool = ThreadPoolExecutor(min(cores, MOST_THREADS) if on_cpu else 1, "encoder", torch.set_num_threads, (1,))
    try:
        done = zip(batches, pool.map(torch.inference_mode()(work), batches), strict=True)
        found = {index: result for batch, results in done for index, result in zip(batch, results, strict=True)}
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)
    return [found[index] for index in range(len(lengths))]
