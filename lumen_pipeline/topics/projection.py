"""Project a nearest-neighbour graph into a few dimensions with umap-learn.

umap-learn takes seconds to import and over a minute to compile. So it is imported only here, on first use, and Numba's
compiled code is kept between runs.
"""

import os
import sys
import warnings
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.progress import note

DIMENSIONS = 5
EPOCHS = 200
COMPILING = "Compiling UMAP to find topics. This takes about two minutes, the first time only."


def numba_cache_folder() -> Path:
    """Return the folder that holds the compiled code: NUMBA_CACHE_DIR, or else one in the user's cache folder."""
    return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("lumen", appauthor=False) / "numba")


def project(
    vectors: NDArray[np.float32], neighbours: NDArray[np.int64], distances: NDArray[np.float32], seed: int
) -> NDArray[np.float32]:
    """Return a point for each row, close to those of its `neighbours`. A row's first neighbour is itself."""
    marker = _prepare_cache()
    from umap import UMAP

    reducer = UMAP(
        n_neighbors=neighbours.shape[1],
        n_components=DIMENSIONS,
        n_epochs=EPOCHS,
        min_dist=0.0,
        precomputed_knn=(neighbours.copy(), distances.copy()),  # Numba compiles again for a sliced array
        compatibility_layout=False,  # the older optimiser is not cached, so it would compile in every process
        random_state=seed,
        init="spectral",  # the default finds topics no better, and takes another minute to compile
        n_jobs=1,  # the steps are so short that threads mostly wait for each other
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"precomputed_knn\[2\]")  # about `transform`, which is not used
        points = np.asarray(reducer.fit_transform(vectors), np.float32)
    with suppress(OSError):  # Numba then keeps its code elsewhere
        marker.touch()
    return points


@cache
def _prepare_cache() -> Path:
    """Point Numba at its cache, and warn of the wait if it is cold. Return the file that marks it as warm."""
    folder = numba_cache_folder()
    os.environ["NUMBA_CACHE_DIR"] = str(folder)
    # Numba compiles again for each environment, and after an upgrade.
    installation = content_hash(sys.prefix, sys.version, *map(version, ("umap-learn", "pynndescent", "numba")))
    marker = folder / f"umap-{installation}.compiled"
    if not marker.exists():
        note(COMPILING)
    return marker
