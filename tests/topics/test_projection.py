import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from lumen_pipeline.topics import projection
from lumen_pipeline.topics.embeddings import unit
from lumen_pipeline.topics.similarity import SimilaritySpace

ANOTHER_PROCESS = """
import json, sys
from lumen_pipeline.core.settings.sections import TopicSettings
from lumen_pipeline.topics.cluster import MIN_FOR_UMAP, cluster
from tests.topics.test_projection import VECTORS, points

few = VECTORS[: MIN_FOR_UMAP - 1]
cluster(few, [""] * len(few), VECTORS, TopicSettings())
loaded_early = "numba" in sys.modules

from numba.core.event import install_recorder
with install_recorder("numba:compile") as recorder:
    found = points().tolist()
compiled = [event.data["dispatcher"].py_func.__module__ for _, event in recorder.buffer]
print(json.dumps([loaded_early, compiled, found]))
"""
VECTORS = unit(np.random.default_rng(0).normal(size=(60, 16)))


def points(seed=0):
    return projection.project(VECTORS, *SimilaritySpace.of(VECTORS, [""] * len(VECTORS)).nearest(7), seed)


@pytest.fixture
def new_process():
    """Return a function that makes the module forget that it has looked at its cache."""
    yield projection._prepare_cache.cache_clear
    projection._prepare_cache.cache_clear()


def test_the_seed_decides_the_points():
    assert np.array_equal(points(1), points(1))
    assert not np.array_equal(points(1), points(2))


def test_another_process_loads_umap_only_when_needed_and_gets_the_same_points_from_cached_code():
    expected = points().tolist()
    root = Path(__file__).parents[2]
    done = subprocess.run([sys.executable, "-c", ANOTHER_PROCESS], cwd=root, capture_output=True, text=True, check=True)
    loaded_early, compiled, found = json.loads(done.stdout)
    assert not loaded_early
    assert not {"umap.layouts", "umap.umap_"} & set(compiled)
    assert found == expected
    assert done.stderr == ""


def test_the_wait_is_announced_the_first_time_only(tmp_path, monkeypatch, capsys, new_process):
    points()  # loads the code, so that the empty cache below costs nothing
    capsys.readouterr()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    for expected in (f"{projection.COMPILING}\n", ""):
        new_process()
        points()
        assert capsys.readouterr().err == expected


def test_compiled_code_is_kept_in_the_users_cache_folder_unless_another_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "named"))
    assert projection.numba_cache_folder() == tmp_path / "named"
    monkeypatch.delenv("NUMBA_CACHE_DIR")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert projection.numba_cache_folder().is_relative_to(tmp_path)
