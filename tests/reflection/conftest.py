import shutil

import pytest

from lumen_pipeline.store.home import Home
from tests.models.llm.conftest import provider  # noqa: F401
from tests.reflection.histories import life, run_tick
from tests.synthesis.report.lives import published


@pytest.fixture(scope="session")
def pondered(tmp_path_factory):
    """The first tick over the life. Read it, and change nothing."""
    return run_tick(published(tmp_path_factory.mktemp("life"), life()))


@pytest.fixture
def home(pondered, tmp_path):
    """A home that has never reflected, with the models' results at hand."""
    shutil.copytree(pondered.home.root, tmp_path / "home", ignore=shutil.ignore_patterns("reflection"))
    return Home(tmp_path / "home")
