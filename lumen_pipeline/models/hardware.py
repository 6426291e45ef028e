"""Where the encoders run, in what precision, and on how many cores."""

import os
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import TypeVar

import torch
from torch import Tensor
from torch.nn import functional

from lumen_pipeline.core.progress import note
from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.int8 import Int8Linear

Linear = Callable[[Tensor], Tensor]
Result = TypeVar("Result")

CPU_BATCH_TOKENS, GPU_BATCH_TOKENS = 384, 16_384
MOST_THREADS = 8  # more would mostly wait for the interpreter


@cache
def device() -> torch.device:
    """`LUMEN_DEVICE`, else a GPU that torch finds and can compute on, else the processor."""
    if name := os.environ.get("LUMEN_DEVICE"):
        if not _can_compute_on(name):
            raise LumenError(f"LUMEN_DEVICE: torch cannot use {name!r} here; try cpu, cuda or mps")
        return torch.empty(0, device=name).device
    if found := torch.accelerator.current_accelerator(check_available=True):
        if _can_compute_on(found):
            return found
        note(f"  PyTorch finds a GPU ({found.type}) but cannot compute on it, so the models run on the CPU")
    return torch.device("cpu")


def _can_compute_on(on: str | torch.device) -> bool:
    """Run a product and read its result. A card that is too old for the build, or full, fails only then."""
    try:
        with warnings.catch_warnings(action="ignore"):
            ones = torch.ones(8, 8, device=on)
            return (ones @ ones).sum().item() == 8**3
    except Exception:  # noqa: BLE001 - each of torch's back ends raises errors of its own
        return False


def short_floats() -> torch.dtype:
    """Sixteen bits where the processor has instructions for them. Elsewhere they are far slower."""
    has_them = device().type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16")
    return torch.bfloat16 if has_them else torch.float32


def exact_linear(weight: Tensor, bias: Tensor) -> Linear:
    return partial(functional.linear, weight=weight, bias=bias)


def fast_linear(weight: Tensor, bias: Tensor, typical: Tensor) -> Linear:
    """In eight bits on a processor with AVX2, which is up to twice as fast. `typical` holds rows of ordinary input."""
    if device().type == "cpu" and torch.cpu.get_capabilities().get("avx2") and torch.backends.mkldnn.is_available():
        return Int8Linear(weight, bias, typical)
    return exact_linear(weight.to(device()), bias.to(device()))


def in_batches(lengths: Sequence[int], work: Callable[[list[int]], Sequence[Result]], padded: int = 0) -> list[Result]:
    """A result for each item. `work` is given the indices of items of one length, or `padded` many of like length."""
    on_cpu = device().type == "cpu"
    budget = CPU_BATCH_TOKENS if on_cpu else GPU_BATCH_TOKENS

    def has_room(batch: list[int], length: int) -> bool:
        return len(batch) < padded if padded else lengths[batch[0]] == length and len(batch) * length < budget

    batches: list[list[int]] = []
    for index in sorted(range(len(lengths)), key=lambda each: -lengths[each]):
        if not batches or not has_room(batches[-1], lengths[index]):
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
