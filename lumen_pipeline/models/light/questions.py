"""Vectors for a question and its words. They are kept nowhere, so asking leaves no trace in the home."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from lumen_pipeline.models.embedder import Vectors, encode_texts
from lumen_pipeline.models.files import folder_on_disk
from lumen_pipeline.models.light.bert import Bert
from lumen_pipeline.models.light.folder import mean_pooled_bert


def encode(model: str, texts: Sequence[str]) -> Vectors:
    """The unit rows that `Embedder` gives. A model that is not a mean-pooled BERT is run as the pipeline runs it."""
    bert = _mean_pooled_bert(model)
    if bert is None:
        return np.array(list(encode_texts(model, list(texts))), np.float32)
    means = np.stack([states.mean(axis=0) for states in bert.states(texts)])
    return np.asarray(means / np.linalg.norm(means, axis=1, keepdims=True), np.float32)


@cache
def _mean_pooled_bert(model: str) -> Bert | None:
    found = mean_pooled_bert(model, folder_on_disk(model))
    return Bert(found) if found else None
