"""The trained LoRA adapters and heads. `python -m training` writes them."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

# The pretrained models that they were trained on.
ENCODER = "cross-encoder/nli-deberta-v3-small"
WRITER = "google/flan-t5-base"


@dataclass(frozen=True)
class Weights:
    """A safetensors file, and beside it a JSON card with the labels and thresholds that go with it."""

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
        """The name under which results are cached. It changes with the tensors."""
        return f"{self.name} {ENCODER} float32 {hashlib.sha256(self.tensors.read_bytes()).hexdigest()[:16]}"
