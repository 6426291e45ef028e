"""A mean-pooled BERT, such as MiniLM, on the fastest hardware and without importing `sentence_transformers`."""

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch.nn import functional

from lumen_pipeline.models.files import reporting_damage
from lumen_pipeline.models.hardware import device, exact_linear, in_batches, short_floats
from lumen_pipeline.models.layers import layer_norm, make_layer
from lumen_pipeline.models.light.bert import BertFolder


class SentenceEncoder:
    def __init__(self, model: BertFolder) -> None:
        with reporting_damage(model.name, model.folder):
            saved = load_file(model.folder / "model.safetensors")
        # Eight bits would be too few for MiniLM: they move a vector by a cosine of up to 0.015.
        self._tensors = {name.removeprefix("bert."): each.to(device(), short_floats()) for name, each in saved.items()}
        self._tokenizer = model.tokenizer()
        heads, epsilon = model.config["num_attention_heads"], model.config["layer_norm_eps"]
        scale = (model.config["hidden_size"] // heads) ** -0.5
        self._normalised = layer_norm(self._tensors, "embeddings", epsilon)
        self._layers = [
            make_layer(self._tensors, number, heads, scale, epsilon, lambda _, weight, bias: exact_linear(weight, bias))
            for number in range(model.config["num_hidden_layers"])
        ]

    def encode(self, texts: list[str]) -> list[NDArray[np.float32]]:
        sequences = [each.ids for each in self._tokenizer.encode_batch(texts)]
        return in_batches([len(each) for each in sequences], lambda batch: self._vectors([sequences[i] for i in batch]))

    def _vectors(self, sequences: list[list[int]]) -> list[NDArray[np.float32]]:
        words, places, sides = (
            self._tensors[f"embeddings.{name}_embeddings.weight"] for name in ("word", "position", "token_type")
        )
        states = self._normalised(
            words[torch.tensor(sequences, device=device())] + places[: len(sequences[0])] + sides[0]
        )
        for layer in self._layers:
            states = layer(states)
        return list(functional.normalize(states.float().mean(1)).cpu().numpy())
