import shutil

import pytest

from lumen_pipeline.sources.registry import add_source
from lumen_pipeline.store.home import Home
from tests.pipeline.histories import HISTORY, SAMPLE, write_source
from tests.pipeline.running import backfill, lumen


def _register(root, conversations):
    home = Home(root).create()
    home.edit_settings(lambda document: document.update(user="Dana"))
    add_source(home, write_source(home, conversations))
    return home


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    """The short history, loaded at once. Tests only read this home."""
    home = _register(tmp_path_factory.mktemp("original"), HISTORY)
    backfill(home)
    return home


@pytest.fixture
def built(original, tmp_path):
    """A copy to change."""
    return Home(shutil.copytree(original.root, tmp_path / "built"))


@pytest.fixture(scope="session")
def never_run(original, tmp_path_factory):
    """Make a home with a source and no run. It starts with the original's model results, which saves time."""

    def make(conversations=HISTORY):
        home = _register(tmp_path_factory.mktemp("home"), conversations)
        shutil.copytree(original.cache, home.cache)
        return home

    return make


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The home and the output of what `make demo` runs."""
    home = Home(tmp_path_factory.mktemp("demo") / "home")
    command = lumen("run", SAMPLE, "--home", home.root, "--user", "Maren", "--as-of", "2026-06-30")
    assert command.code == 0, command.err
    return home, command
