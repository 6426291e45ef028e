"""Sentence vectors."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.cache import Origins, ResultCache
from lumen_pipeline.models.files import REVISIONS, folder_on_disk, load_pretrained

Vectors = NDArray[np.float32]


class Embedder:
    def __init__(self, name: str, results: ResultCache) -> None:
        self.name = name
        self._results = results

    def embed(self, texts: Sequence[str], origins: Origins) -> Vectors:
        """One unit row for each text. The model is loaded only for a text that it has not seen."""
        blobs = self._results.fetch(f"embedding {self.name}", texts, origins, self._compute, "Embedding")
        if not blobs:
            return np.zeros((0, 0), np.float32)
        return np.stack([np.frombuffer(blob, "<f4") for blob in blobs])

    def _compute(self, texts: list[str]) -> list[bytes]:
        return [np.asarray(vector, "<f4").tobytes() for vector in encode_texts(self.name, texts)]


def encode_texts(name: str, texts: list[str]) -> Iterable[Any]:
    """The name alone says where the model runs."""
    if name.startswith(("http://", "https://")):
        from lumen_pipeline.models.llm import server

        base_url, _, model = name.partition("#")
        if not model:
            raise LumenError("models.embedding names a server but no model: write it as SERVER_URL#MODEL")
        return map(_unit, server.embed(base_url, model, [text or " " for text in texts]))
    if name.endswith(".gguf"):
        from lumen_pipeline.models.llm import local

        return map(_unit, local.embed(name, texts))
    return _load(name)(texts)


def _unit(vectors: Any) -> Vectors:
    """From one vector, or from one for each token."""
    mean = np.atleast_2d(np.asarray(vectors, np.float32)).mean(axis=0)
    return np.asarray(mean / max(float(np.linalg.norm(mean)), 1e-9), np.float32)


@cache
def _load(name: str) -> Callable[[list[str]], Iterable[Any]]:
    from lumen_pipeline.models.light.bert import mean_pooled_bert

    if not (found := mean_pooled_bert(name, folder_on_disk(name))):
        from sentence_transformers import SentenceTransformer

        from lumen_pipeline.models.hardware import device

        on, revision = str(device()), REVISIONS.get(name)
        model = load_pretrained(
            name, lambda local: SentenceTransformer(name, device=on, revision=revision, local_files_only=local)
        )
        # It may just have been downloaded, and its first vectors must equal those of later runs.
        if not (found := mean_pooled_bert(name, folder_on_disk(name))):
            return lambda texts: model.encode(texts, normalize_embeddings=True, show_progress_bar=False)
    from lumen_pipeline.models.sentence_encoder import SentenceEncoder

    return SentenceEncoder(found).encode
