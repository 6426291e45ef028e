"""BERT's forward pass in NumPy, over the same weights that torch would load, and the embedding of questions."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from lumen_pipeline.models.embedder import Vectors, encode_texts
from lumen_pipeline.models.files import folder_on_disk, has_files, reporting_damage

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class BertFolder:
    """The files of a BERT model."""

    name: str
    folder: Path
    max_tokens: int

    @cached_property
    def config(self) -> dict[str, Any]:
        return dict(_read_json(self.name, self.folder / "config.json"))

    def tokenizer(self) -> Tokenizer:
        with reporting_damage(self.name, self.folder):
            loaded = Tokenizer.from_file(str(self.folder / "tokenizer.json"))
        loaded.no_padding()
        loaded.enable_truncation(min(self.max_tokens, self.config["max_position_embeddings"]))
        return loaded


class Bert:
    def __init__(self, model: BertFolder) -> None:
        self._config = model.config
        with reporting_damage(model.name, model.folder):
            weights = load_file(model.folder / "model.safetensors")
        self._weights = {name.removeprefix("bert."): np.asarray(array, np.float32) for name, array in weights.items()}
        self._tokenizer = model.tokenizer()

    def states(self, texts: Sequence[str | tuple[str, str]], first_only: bool = False) -> list[Floats]:
        """Return the last layer's states for each text, or for its first token. Texts are concatenated, not padded."""
        encoded = [
            self._tokenizer.encode(text) if isinstance(text, str) else self._tokenizer.encode(*text) for text in texts
        ]
        spans = [slice(*ends) for ends in pairwise(accumulate((len(each.ids) for each in encoded), initial=0))]
        inputs = {
            "word": [token for each in encoded for token in each.ids],
            "position": [n for each in encoded for n in range(len(each.ids))],
            "token_type": [side for each in encoded for side in each.type_ids],
        }
        x = np.sum([self._weights[f"embeddings.{name}_embeddings.weight"][ids] for name, ids in inputs.items()], axis=0)
        x = self._normalised("embeddings", x)
        layers = self._config["num_hidden_layers"]
        for number in range(layers):
            layer = f"encoder.layer.{number}"
            keys, values = (self.linear(f"{layer}.attention.self.{name}", x) for name in ("key", "value"))
            queried = spans
            if first_only and number == layers - 1:
                x, queried = x[[span.start for span in spans]], [slice(row, row + 1) for row in range(len(spans))]
            queries = self.linear(f"{layer}.attention.self.query", x)
            mixed = [
                self._attend(queries[own], keys[span], values[span]) for own, span in zip(queried, spans, strict=True)
            ]
            x = self._add_and_normalise(f"{layer}.attention.output", np.concatenate(mixed), x)
            x = self._add_and_normalise(f"{layer}.output", _gelu(self.linear(f"{layer}.intermediate.dense", x)), x)
        return [x[span] for span in queried]

    def linear(self, name: str, x: Floats) -> Floats:
        result = x @ self._weights[f"{name}.weight"].T
        result += self._weights[f"{name}.bias"]
        return result

    def _attend(self, queries: Floats, keys: Floats, values: Floats) -> Floats:
        heads = self._config["num_attention_heads"]
        q, k, v = (each.reshape(len(each), heads, -1).swapaxes(0, 1) for each in (queries, keys, values))
        weights = (q * q.shape[-1] ** -0.5) @ k.swapaxes(1, 2)
        weights -= weights.max(axis=-1, keepdims=True)
        np.exp(weights, out=weights)
        mixed: Floats = weights @ v / weights.sum(axis=-1, keepdims=True)
        return mixed.swapaxes(0, 1).reshape(len(queries), -1)

    def _add_and_normalise(self, name: str, x: Floats, residual: Floats) -> Floats:
        return self._normalised(name, self.linear(f"{name}.dense", x) + residual)

    def _normalised(self, name: str, x: Floats) -> Floats:
        x -= x.mean(axis=-1, keepdims=True)
        x /= np.sqrt(np.square(x).mean(axis=-1, keepdims=True) + self._config["layer_norm_eps"])
        x *= self._weights[f"{name}.LayerNorm.weight"]
        x += self._weights[f"{name}.LayerNorm.bias"]
        return x


def encode(model: str, texts: Sequence[str]) -> Vectors:
    """Return the vectors that `Embedder` would. They are not cached, so a question leaves no trace in the home.

    A model that is not a mean-pooled BERT is run as the pipeline runs it.
    """
    bert = _load(model)
    if bert is None:
        return np.array(list(encode_texts(model, list(texts))), np.float32)
    means = np.stack([states.mean(axis=0) for states in bert.states(texts)])
    return np.asarray(means / np.linalg.norm(means, axis=1, keepdims=True), np.float32)


@cache
def _load(model: str) -> Bert | None:
    found = _mean_pooled_bert(model, folder_on_disk(model))
    return Bert(found) if found else None


def _mean_pooled_bert(name: str, folder: Path | None) -> BertFolder | None:
    """Return the folder if it holds a plain, mean-pooled BERT. Any other model needs `sentence_transformers`."""
    if folder is None or not has_files(folder):
        return None
    config = _read_json(name, folder / "config.json")
    kind = (config.get("model_type"), config.get("hidden_act"), config.get("position_embedding_type", "absolute"))
    modules = {each["type"].rpartition(".")[2]: each["path"] for each in _read_json(name, folder / "modules.json")}
    if kind != ("bert", "gelu", "absolute") or modules.keys() - {"Normalize"} != {"Transformer", "Pooling"}:
        return None
    pooling = _read_json(name, folder / modules["Pooling"] / "config.json")
    modes = [pooling.get("pooling_mode"), *(mode for mode, on in pooling.items() if "_mode_" in mode and on)]
    reading = _read_json(name, folder / "sentence_bert_config.json")
    prompt = _read_json(name, folder / "config_sentence_transformers.json").get("default_prompt_name")
    if modes not in (["mean"], [None, "pooling_mode_mean_tokens"]) or reading.get("do_lower_case") or prompt:
        return None
    return BertFolder(name, folder, reading.get("max_seq_length") or 512)


def _read_json(name: str, path: Path) -> Any:
    with reporting_damage(name, path.parent):
        return json.loads(path.read_text(encoding="utf-8")) if path.is_file() else {}


def _gelu(x: Floats) -> Floats:
    """Apply GELU in place, in its tanh form, as NumPy has no erf. It is within 0.0005 of the exact one."""
    for start in range(0, len(x), 64):  # a block stays in the processor's cache through all the steps
        block = x[start : start + 64]
        block *= 0.5 + 0.5 * np.tanh(block * (0.7978845608 + 0.0356774081 * block * block))
    return x
