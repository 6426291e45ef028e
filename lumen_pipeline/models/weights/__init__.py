"""The trained adapters and heads. `python -m training` writes them."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from torch import nn

Network = TypeVar("Network", bound="nn.Module")

ENCODER = "cross-encoder/nli-deberta-v3-small"


@dataclass(frozen=True)
class Weights:
    """A safetensors file, and beside it a JSON file with the labels and thresholds that go with it."""

    name: str
    folder: Path = Path(__file__).parent

    @property
    def tensors(self) -> Path:
        return self.folder / f"{self.name}.safetensors"

    @cached_property
    def card(self) -> dict[str, Any]:
        card: dict[str, Any] = json.loads(self.tensors.with_suffix(".json").read_text(encoding="utf-8"))
        return card

    @cached_property
    def version(self) -> str:
        return f"{self.name} {ENCODER} {hashlib.sha256(self.tensors.read_bytes()).hexdigest()[:16]}"

    def load_into(self, network: Network) -> Network:
        from safetensors.torch import load_file

        network.load_state_dict(load_file(self.tensors))
        return network.eval()
