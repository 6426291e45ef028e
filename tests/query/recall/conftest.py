import shutil

import pytest

from lumen_pipeline.query import Memory
from lumen_pipeline.store.home import Home
from tests.query.recall.homes import TODAY, publish_life


@pytest.fixture(scope="session")
def memory(tmp_path_factory):
    """No test changes it."""
    home = Home(tmp_path_factory.mktemp("life"))
    publish_life(home)
    return Memory(home, clock=lambda: TODAY)


@pytest.fixture
def own(memory, tmp_path):
    """A copy to change."""
    return Memory(shutil.copytree(memory.home.root, tmp_path / "own"), clock=lambda: TODAY)
