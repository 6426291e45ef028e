"""Vectors for a question and its words. They are kept nowhere, so asking leaves no trace in the home."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from lumen_pipeline.models.embedder import Vectors, encode_texts
from lumen_pipeline.models.light.bert import Bert, is_plain_bert, read_json
from lumen_pipeline.models.light.files import folder_on_disk


def encode(model: str, texts: Sequence[str]) -> Vectors:
    """The unit rows that `Embedder` gives. A model that is not a mean-pooled BERT is run as the pipeline runs it."""
    bert = _mean_pooled_bert(model)
    if bert is None:
        return np.array(list(encode_texts(model, list(texts))), np.float32)
    means = np.stack([states.mean(axis=0) for states in bert.states(texts)])
    return np.asarray(means / np.linalg.norm(means, axis=1, keepdims=True), np.float32)


@cache
def _mean_pooled_bert(model: str) -> Bert | None:
    folder = folder_on_disk(model)
    if folder is None or not is_plain_bert(folder):
        return None
    modules = {module["type"].rpartition(".")[2]: module["path"] for module in read_json(folder / "modules.json")}
    if modules.keys() - {"Normalize"} != {"Transformer", "Pooling"}:
        return None
    pooling = read_json(folder / modules["Pooling"] / "config.json")
    modes = [pooling.get("pooling_mode"), *(name for name, on in pooling.items() if "_mode_" in name and on)]
    reading = read_json(folder / "sentence_bert_config.json")
    prompt = read_json(folder / "config_sentence_transformers.json").get("default_prompt_name")
    if modes not in (["mean"], [None, "pooling_mode_mean_tokens"]) or reading.get("do_lower_case") or prompt:
        return None
    return Bert(folder, reading.get("max_seq_length") or 512)
