"""The built-in examples on which no tuning may do worse. `python -m training.regression` writes them."""

import json
from pathlib import Path

from lumen_pipeline.models.embedder import Embedder
from lumen_pipeline.reflection.tuning.head import Case, Example, Job

FILE = Path(__file__).with_suffix(".json")


def regression_set(job: Job, embedder: Embedder) -> list[Example]:
    """The file holds words, not vectors, since a home may use any embedding model."""
    rows = json.loads(FILE.read_text(encoding="utf-8"))[job]
    texts = [text for row in rows for text in row["statements"]]
    vectors = embedder.embed(texts, [()] * len(texts))
    grouped = vectors.reshape(len(rows), -1, vectors.shape[1])
    return [Example(Case(each, row["sureness"]), row["wrong"]) for row, each in zip(rows, grouped, strict=True)]
