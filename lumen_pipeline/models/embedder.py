"""Sentence embeddings: from sentence-transformers, a GGUF file or a server."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.cache import Origins, ResultCache
from lumen_pipeline.models.files import REVISIONS, load_pretrained

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

Vectors = NDArray[np.float32]


class Embedder:
    def __init__(self, name: str, results: ResultCache) -> None:
        self.name = name
        self._results = results
        self._held: dict[tuple[str, str], Vectors] = {}

    def embed(self, texts: Sequence[str], origins: Origins) -> Vectors:
        """Return a unit vector for each text. The model is loaded only for a text that is not in the cache."""
        blobs = self._results.fetch(f"embedding float32 {self.name}", texts, origins, self._compute, "Embedding")
        if not blobs:
            return np.zeros((0, 0), np.float32)
        return np.stack([np.frombuffer(blob, "<f4") for blob in blobs])

    def embed_held(self, items: Sequence[tuple[str, str]]) -> Vectors:
        """Embed each text, which comes with its message's key. This object holds the vectors for later calls."""
        if new := [item for item in items if item not in self._held]:
            self._held.update(zip(new, self.embed([text for text, _ in new], [[key] for _, key in new]), strict=True))
        return np.array([self._held[item] for item in items], np.float32)

    def _compute(self, texts: list[str]) -> list[bytes]:
        return [np.asarray(vector, "<f4").tobytes() for vector in encode_texts(self.name, texts)]


def encode_texts(name: str, texts: list[str]) -> Iterable[Any]:
    """Embed the texts without the cache. The form of the name says where the model runs."""
    if name.startswith(("http://", "https://")):
        from lumen_pipeline.models.llm import server

        base_url, _, model = name.partition("#")
        if not model:
            raise LumenError("models.embedding names a server but no model: write it as SERVER_URL#MODEL")
        return map(_unit, server.embed(base_url, model, [text or " " for text in texts]))
    if name.endswith(".gguf"):
        from lumen_pipeline.models.llm import local

        return map(_unit, local.embed(name, texts))
    return _encode(_load(name), texts)


def _unit(vectors: Any) -> Vectors:
    """Return a unit vector, from one vector or from one for each token."""
    mean = np.atleast_2d(np.asarray(vectors, np.float32)).mean(axis=0)
    return np.asarray(mean / max(float(np.linalg.norm(mean)), 1e-9), np.float32)


def _encode(model: "SentenceTransformer", texts: list[str]) -> list[Vectors]:
    """Call `encode` on batches that are cut by tokens. Its own are cut by characters, and carry more padding."""
    from lumen_pipeline.models.runtime import batches, map_batches

    def compute(batch: list[int]) -> list[Vectors]:
        chosen = [texts[i] for i in batch]
        return list(model.encode(chosen, batch_size=len(chosen), normalize_embeddings=True, show_progress_bar=False))

    # This also sets the tokenizer's padding and truncation, which must not change once several threads use it.
    mask = model.preprocess(list(texts)).get("attention_mask")
    return map_batches(compute, batches([1] * len(texts) if mask is None else mask.sum(1).tolist()))


@cache
def _load(name: str) -> "SentenceTransformer":
    from sentence_transformers import SentenceTransformer

    from lumen_pipeline.models.runtime import device

    def load(local: bool) -> SentenceTransformer:
        # With peft installed, transformers asks the hub for an adapter too, unless that is forbidden by itself.
        options = {"dtype": "float32", "adapter_kwargs": {"local_files_only": local}}
        return SentenceTransformer(
            name, device=str(device()), revision=REVISIONS.get(name), local_files_only=local, model_kwargs=options
        )

    return load_pretrained(name, load)
