"""A cross-encoder, which reads a question and a passage together."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from lumen_pipeline.models.light.bert import Bert, Floats, is_plain_bert
from lumen_pipeline.models.light.files import download, folder_on_disk

MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
MAX_TOKENS = 192
BATCH = 16


def relevance(question: str, passages: Sequence[str]) -> Floats:
    """The log odds that each passage answers the question."""
    bert, firsts = _load(), []
    for start in range(0, len(passages), BATCH):
        firsts += bert.states([(question, passage) for passage in passages[start : start + BATCH]], first_only=True)
    return bert.linear("classifier", np.tanh(bert.linear("pooler.dense", np.concatenate(firsts))))[:, 0]


@cache
def _load() -> Bert:
    folder = folder_on_disk(MODEL)
    return Bert(folder if folder and is_plain_bert(folder) else download(MODEL), MAX_TOKENS)
