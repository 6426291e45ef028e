import shutil

import pytest

from lumen_pipeline.query import Memory
from lumen_pipeline.store.home import Home
from tests.models.llm.asking import configure
from tests.models.llm.conftest import provider  # noqa: F401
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


@pytest.fixture
def replying(provider, own):  # noqa: F811
    def reply(*sentences):
        configure(own.home, provider)
        sentences = [{"text": text, "records": records} for text, records in sentences]
        provider.model.scripts["sentences"] = lambda question: {"sentences": sentences}
        return provider.requests

    return reply
