from dataclasses import replace

import pytest

from lumen_pipeline.core.rows.beliefs import Alias
from lumen_pipeline.core.rows.pages import Synthesis
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.publish import publish
from tests.beliefs.histories import day, moves


@pytest.fixture(scope="session")
def published(tmp_path_factory):
    """A home that no test changes."""
    home = Home(tmp_path_factory.mktemp("published"))
    pages = [
        Synthesis(topic, n, f"{topic}.md", "# Page", "Brief") for topic, n in [("home", 1), ("home", 2), ("food", 1)]
    ]
    publish(home, replace(moves().contents(day(200)), syntheses=pages, aliases=[Alias("house", "home")]), day(200))
    return home
