"""A cross-encoder, which reads a question and a passage together."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from lumen_pipeline.models.files import model_folder
from lumen_pipeline.models.light.bert import Bert, BertFolder, Floats

MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
MAX_TOKENS = 192
BATCH = 16


def relevance(question: str, passages: Sequence[str]) -> Floats:
    """Return the log odds that each passage answers the question."""
    bert, firsts = _load(), []
    for start in range(0, len(passages), BATCH):
        firsts += bert.states([(question, passage) for passage in passages[start : start + BATCH]], first_only=True)
    return bert.linear("classifier", np.tanh(bert.linear("pooler.dense", np.concatenate(firsts))))[:, 0]


@cache
def _load() -> Bert:
    return Bert(BertFolder(MODEL, model_folder(MODEL), MAX_TOKENS))
