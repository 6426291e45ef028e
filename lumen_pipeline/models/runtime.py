"""What the torch models share: the device, batching, and loading and merging LoRA adapters.

Everything runs in float32. Narrower types are fast only with instructions that some processors lack, so a verdict
would depend on the machine.
"""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, Self, TypeVar

import torch
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict, set_peft_model_state_dict
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import PreTrainedModel

from lumen_pipeline.core.progress import note, report_share
from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.weights import Weights

Result = TypeVar("Result")

RANK = 16
HEAD_PREFIX = "head."
# A larger batch on the CPU gets its memory from the system anew for each layer, which costs more than it saves.
CPU_BATCH_TOKENS, GPU_BATCH_TOKENS = 448, 16_384
MAX_PADDING = 0.1  # as a share of a batch's budget; beyond it, starting another batch is cheaper
MAX_THREADS = 8  # more would mostly wait for the interpreter


class AdaptedNetwork(nn.Module):
    """A frozen pretrained model with a LoRA adapter and, optionally, a head. Only those two are trained and saved."""

    def __init__(self, pretrained: PreTrainedModel, adapted: str, head: nn.Module | None = None) -> None:
        """`adapted` is a regular expression for the names of the linear layers that get an adapter."""
        super().__init__()
        self.model: Any = get_peft_model(pretrained, LoraConfig(r=RANK, lora_alpha=RANK, target_modules=adapted))
        self.head = (head or nn.Identity()).to(device())

    def trained_tensors(self) -> dict[str, Tensor]:
        """Return the adapter's tensors, under peft's names, and the head's."""
        adapter: dict[str, Tensor] = get_peft_model_state_dict(self.model, save_embedding_layers=False)
        return adapter | self.head.state_dict(prefix=HEAD_PREFIX)

    def load(self, weights: Weights) -> Self:
        """Read the adapter and the head from a file of `trained_tensors`."""
        saved = load_file(weights.tensors)
        if saved.keys() != self.trained_tensors().keys():  # peft would skip what it does not know
            raise LumenError(f"{weights.tensors}: these weights are for another network")
        head = {name.removeprefix(HEAD_PREFIX): saved.pop(name) for name in list(saved) if name.startswith(HEAD_PREFIX)}
        self.head.load_state_dict(head)
        set_peft_model_state_dict(self.model, saved)
        return self.eval()

    def merge(self) -> Self:
        """Add the adapter into the pretrained weights. The network is then faster, but can no longer be trained."""
        self.model = self.model.merge_and_unload()
        return self.eval()


@cache
def device() -> torch.device:
    """Return `LUMEN_DEVICE`, else a GPU that torch finds and can compute on, else the CPU."""
    if name := os.environ.get("LUMEN_DEVICE"):
        if not _can_compute_on(name):
            raise LumenError(f"LUMEN_DEVICE: torch cannot use {name!r} here; try cpu, cuda or mps")
        return torch.empty(0, device=name).device
    if found := torch.accelerator.current_accelerator(check_available=True):
        if _can_compute_on(found):
            return found
        note(f"  PyTorch finds a GPU ({found.type}) but cannot compute on it, so the models run on the CPU")
    return torch.device("cpu")


def padded(sequences: Sequence[Sequence[int]], filler: int = 0) -> tuple[Tensor, Tensor]:
    """Return the sequences as one matrix on the device, and the mask of its real entries."""
    values = nn.utils.rnn.pad_sequence([torch.tensor(each) for each in sequences], True, filler)
    lengths = torch.tensor([len(each) for each in sequences])
    return values.to(device()), (torch.arange(values.shape[1]) < lengths[:, None]).to(device())


def batches(lengths: Sequence[float], budget: int = 0, max_padding: float = MAX_PADDING) -> Iterator[list[int]]:
    """Group the indices of items of similar length, longest first, within a budget of tokens that includes padding."""
    budget = budget or (CPU_BATCH_TOKENS if device().type == "cpu" else GPU_BATCH_TOKENS)
    batch: list[int] = []
    tokens = 0.0
    for index in sorted(range(len(lengths)), key=lambda each: -lengths[each]):
        tokens += lengths[index]
        if batch and (len(batch) + 1) * lengths[batch[0]] > min(budget, tokens + max_padding * budget):
            yield batch
            batch, tokens = [], lengths[index]
        batch.append(index)
    if batch:
        yield batch


def shared_out(groups: Sequence[list[int]]) -> list[list[int]]:
    """Return the batches, with those of a last, incomplete round divided so that fewer cores idle during it."""
    left = len(groups) % _workers()
    if not left:
        return list(groups)
    parts = _workers() // left
    divided = (group[part::parts] for group in groups[-left:] for part in range(parts))
    return [*groups[:-left], *filter(None, divided)]


def map_batches(compute: Callable[[list[int]], Sequence[Result]], groups: Iterable[list[int]]) -> list[Result]:
    """Call `compute` on each batch of indices, and return the results in the order of the indices.

    Each core takes a batch of its own. That is faster than all cores on one batch, whose steps are too small to share.
    """
    cores, planned = torch.get_num_threads(), list(groups)
    found: dict[int, Result] = {}
    total = sum(map(len, planned))
    pool = ThreadPoolExecutor(_workers(), "model", torch.set_num_threads, (1,))
    try:
        for batch, results in zip(planned, pool.map(torch.inference_mode()(compute), planned), strict=True):
            found.update(zip(batch, results, strict=True))
            report_share(len(found) / total)
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)
    return [found[index] for index in range(len(found))]


def _workers() -> int:
    return min(torch.get_num_threads(), MAX_THREADS) if device().type == "cpu" else 1


def _can_compute_on(on: str | torch.device) -> bool:
    """Multiply two matrices and read the result. A card that is too old for the build, or full, fails only then."""
    try:
        with warnings.catch_warnings(action="ignore"):
            ones = torch.ones(8, 8, device=on)
            return (ones @ ones).sum().item() == 8**3
    except Exception:  # noqa: BLE001 - each of torch's back ends raises errors of its own
        return False
