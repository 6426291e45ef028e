"""Embed summaries, and work with unit vectors."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.rows.topics import Embedding, Summary
from lumen_pipeline.language.passages import answered, passages
from lumen_pipeline.models.embedder import Embedder, Vectors
from lumen_pipeline.store.parquet import read_as
from lumen_pipeline.store.tables import TableFiles

WHOLE_CHARACTERS = 900  # small encoders stop reading at about 256 tokens

# A passage counts by its length, times its role's weight. Only a message's opening counts, as in a summary's text.
ROLE_WEIGHTS = {"user": 1.0, "summary": 1.0, "assistant": 0.5}
OPENING_PASSAGES = {"user": 2, "summary": None, "assistant": 1}
TITLE_SHARE = 0.15
# The mean of many terse turns is mostly their form, such as "run the tests", and makes all conversations look alike.
MIN_MEAN_CHARACTERS = 120


class Part(NamedTuple):
    """A text whose vector goes into a summary's."""

    text: str
    origins: tuple[str, ...]
    weight: float = 1.0


def embed_summaries(
    summaries: Sequence[Summary], embedder: Embedder, messages: Iterable[Message] = ()
) -> list[Embedding]:
    """Return an embedding for each summary.

    A short one is embedded whole, which finds topics better than a mean does. A long one can only be a mean: of the
    passages of its `messages`, which search needs anyway. If those are terse or not given, its own text is cut up.
    """
    by_key = {message.message_key: message for message in messages}
    listed = [_message_parts(summary, by_key) or _own_parts(summary) for summary in summaries]
    every = [part for parts in listed for part in parts]
    vectors = embedder.embed([part.text for part in every], [part.origins for part in every])
    embeddings, start = [], 0
    for summary, parts in zip(summaries, listed, strict=True):
        vector = unit(np.array([part.weight for part in parts], np.float32) @ vectors[start : start + len(parts)])
        embeddings.append(
            Embedding(summary.summary_id, embedder.name, tuple(vector.tolist()), content_hash(summary.text))
        )
        start += len(parts)
    return embeddings


def embeddings_from_arrow(table: pa.Table) -> list[Embedding]:
    """Return rows whose vectors are arrays. As tuples they would take eight times the memory, and seconds to make."""
    if not len(table):
        return []
    vectors = table["vector"].combine_chunks().flatten().to_numpy().astype(np.float32).reshape(len(table), -1)
    rest = table.drop_columns("vector").to_pylist()
    return [Embedding(vector=vector, **row) for vector, row in zip(vectors, rest, strict=True)]


def read_embeddings(files: TableFiles) -> list[Embedding]:
    """Return the embeddings that the last run wrote, for a command that runs outside the pipeline."""
    tables = (read_as(files.file("embeddings", month, Embedding), Embedding) for month in files.parts("embeddings"))
    return [row for table in tables for row in embeddings_from_arrow(table)]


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
    # The scatter matrix has the same components, and is the smaller one for a large topic.
    smaller = centred.T @ centred if len(centred) > centred.shape[1] else centred
    return np.asarray(centred @ np.linalg.svd(smaller, full_matrices=False)[2][0] > 0)


def _message_parts(summary: Summary, by_key: Mapping[str, Message]) -> list[Part]:
    """Return the passages of a long summary's messages. There are none if it or they are short, or one is missing."""
    if len(summary.text) <= WHOLE_CHARACTERS or not (first := by_key.get(summary.message_keys[0])):
        return []
    keys = summary.message_keys[:1] if first.role == "summary" else summary.message_keys
    if not all(key in by_key for key in keys):
        return []
    # The first message answers nothing here, so no text from outside the summary enters its vector.
    messages = [by_key[key] for key in keys]
    parts = [
        Part(text, origins, ROLE_WEIGHTS[message.role] * max(len(text), 1))
        for number, message in enumerate(messages)
        for _, text, origins in list(passages(message, answered(messages, number)))[: OPENING_PASSAGES[message.role]]
    ]
    if sum(len(part.text) for part in parts) < MIN_MEAN_CHARACTERS * len(parts):
        return []
    if first.title and first.role != "summary":
        parts.append(Part(first.title, keys[:1], TITLE_SHARE * sum(part.weight for part in parts)))
    return parts


def _own_parts(summary: Summary) -> list[Part]:
    """Cut the text into parts of about equal length, at a space where there is one."""
    texts, rest = [], summary.text
    for left in range(-(-len(rest) // WHOLE_CHARACTERS), 1, -1):
        size = len(rest) // left
        space = rest.rfind(" ", size // 2, size)
        cut = space if space > 0 else size
        texts.append(rest[:cut])
        rest = rest[cut:]
    return [Part(text.strip(), summary.message_keys) for text in (*texts, rest)]
