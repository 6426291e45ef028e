"""Embed summaries, and work with unit vectors."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.topics import Embedding, Summary
from lumen_pipeline.models.embedder import Embedder, Vectors

PASSAGE_CHARACTERS = 900  # small encoders stop reading at about 256 tokens


def embed_summaries(summaries: Sequence[Summary], embedder: Embedder) -> list[Embedding]:
    """Return an embedding for each summary. A long one gets the mean of its passages, so that its end counts too."""
    passages = [_passages(summary.text) for summary in summaries]
    vectors = embedder.embed(
        [text for texts in passages for text in texts],
        [summary.message_keys for summary, texts in zip(summaries, passages, strict=True) for _ in texts],
    )
    embeddings, start = [], 0
    for summary, texts in zip(summaries, passages, strict=True):
        vector = centroid(vectors[start : start + len(texts)])
        embeddings.append(
            Embedding(summary.summary_id, embedder.name, tuple(vector.tolist()), content_hash(summary.text))
        )
        start += len(texts)
    return embeddings


def current_vectors(summaries: Sequence[Summary], embeddings: Sequence[Embedding], embedder: Embedder) -> Vectors:
    """Return one row for each summary. Embed again where the stored vector is missing or out of date."""
    known = {(row.summary_id, row.text_hash): row.vector for row in embeddings if row.model == embedder.name}
    keys = [(summary.summary_id, content_hash(summary.text)) for summary in summaries]
    stale = [summary for summary, key in zip(summaries, keys, strict=True) if key not in known]
    known |= {(row.summary_id, row.text_hash): row.vector for row in embed_summaries(stale, embedder)}
    return np.array([known[key] for key in keys], np.float32)


def centroid(vectors: Vectors) -> Vectors:
    return unit(vectors.mean(axis=0))


def centred(vectors: Vectors) -> Vectors:
    """Subtract the mean from the rows, and scale each to length 1."""
    return unit(vectors - vectors.mean(axis=0))


def unit(vectors: Vectors) -> Vectors:
    """Scale a vector, or each row, to length 1. Zero stays zero."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9), np.float32)


def bisect_rows(vectors: Vectors) -> NDArray[np.bool_]:
    """Return which side of the first principal component each row is on."""
    centred = vectors - vectors.mean(axis=0)
    return np.asarray(centred @ np.linalg.svd(centred, full_matrices=False)[2][0] > 0)


def _passages(text: str) -> list[str]:
    """Cut into parts of about equal length, at a space where there is one."""
    passages = []
    for left in range(-(-len(text) // PASSAGE_CHARACTERS), 1, -1):
        size = len(text) // left
        space = text.rfind(" ", size // 2, size)
        cut = space if space > 0 else size
        passages.append(text[:cut].strip())
        text = text[cut:]
    return [*passages, text.strip()]
