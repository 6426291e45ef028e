"""UMAP, imported only when it is needed: its first import compiles for a minute."""

import os
import sys
import warnings
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from lumen_pipeline.models.embedder import Vectors
from lumen_pipeline.progress import note
from lumen_pipeline.topics.neighbours import Indices

DIMENSIONS = 5


def lay_out(vectors: Vectors, neighbours: Indices, distances: Vectors, seed: int) -> Vectors:
    """A few dimensions in which neighbours lie close enough for density to show."""
    reducer = _umap()(
        n_neighbors=neighbours.shape[1],
        n_components=DIMENSIONS,
        min_dist=0.0,
        precomputed_knn=(neighbours.copy(), distances.copy()),
        force_approximation_algorithm=True,  # else UMAP ignores the given neighbours for small inputs
        random_state=seed,
        n_jobs=1,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it warns that it cannot transform new rows, which nobody asks of it
        return np.asarray(reducer.fit_transform(vectors), np.float32)


@cache
def _umap() -> Any:
    folder = Path(os.environ.setdefault("NUMBA_CACHE_DIR", str(user_cache_path("lumen", appauthor=False) / "numba")))
    if "umap" not in sys.modules and not any(folder.rglob("*.nbi")):
        note("  Compiling the clustering code; this first use takes a minute or two")
    from umap.umap_ import UMAP

    return UMAP
