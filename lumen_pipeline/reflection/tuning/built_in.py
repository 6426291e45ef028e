"""The model-written examples that ship with Lumen. `python -m training.tuning` writes them.

The files hold words, not vectors, since a home may use any embedding model.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lumen_pipeline.models.embedder import Embedder, Vectors
from lumen_pipeline.reflection.tuning.head import Case, Example, Job

REGRESSION, ORDINARY = (Path(__file__).with_name(f"{name}.json") for name in ("regression", "ordinary"))
ORIGIN = "built-in"  # in the place of a message's key: forgetting removes the results that name none


@dataclass(frozen=True, slots=True)
class BuiltIn:
    regression: Sequence[Example]
    """Right and wrong results of the shipped models. No head is fitted on them, and none may do worse on them."""
    ordinary: Sequence[Case]
    """True claims, or real clashes, of other people than those."""


def read_built_in(job: Job, embedder: Embedder) -> BuiltIn:
    rows = _read(REGRESSION, job)
    vectors = _embed([row["statements"] for row in rows], embedder)
    return BuiltIn(
        [Example(Case(each, row["sureness"]), row["wrong"]) for row, each in zip(rows, vectors, strict=True)],
        [Case(each, 1) for each in _embed(_read(ORDINARY, job), embedder)],
    )


def _read(path: Path, job: Job) -> list[Any]:
    return list(json.loads(path.read_text(encoding="utf-8"))[job])


def _embed(rows: list[list[str]], embedder: Embedder) -> Vectors:
    texts = [text for row in rows for text in row]
    return embedder.embed(texts, [(ORIGIN,)] * len(texts)).reshape(len(rows), len(rows[0]), -1)
