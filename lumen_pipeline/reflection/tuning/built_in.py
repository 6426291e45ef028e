"""The model-written examples that ship with Lumen. `python -m training.tuning` writes them.

The files hold words, not vectors, since a home may use any embedding model.
"""

import json
from pathlib import Path
from typing import Any

from lumen_pipeline.models.embedder import Embedder, Vectors
from lumen_pipeline.reflection.tuning.head import Case, Example, Job

REGRESSION, ORDINARY = (Path(__file__).with_name(f"{name}.json") for name in ("regression", "ordinary"))


def regression_set(job: Job, embedder: Embedder) -> list[Example]:
    """Right and wrong results of the shipped models. No head is fitted on them, and none may do worse on them."""
    rows = _read(REGRESSION, job)
    vectors = _embed([row["statements"] for row in rows], embedder)
    return [Example(Case(each, row["sureness"]), row["wrong"]) for row, each in zip(rows, vectors, strict=True)]


def ordinary_cases(job: Job, embedder: Embedder) -> list[Case]:
    """True claims, or real clashes, of people who are not in the regression set."""
    return [Case(each, 1) for each in _embed(_read(ORDINARY, job), embedder)]


def _read(path: Path, job: Job) -> list[Any]:
    return list(json.loads(path.read_text(encoding="utf-8"))[job])


def _embed(rows: list[list[str]], embedder: Embedder) -> Vectors:
    texts = [text for row in rows for text in row]
    return embedder.embed(texts, [()] * len(texts)).reshape(len(rows), len(rows[0]), -1)
