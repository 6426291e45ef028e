import os

import pytest

from benchmarks.loopback import Provider, serving
from benchmarks.scripted import Scripted
from lumen_pipeline.steps.llm import open_llm
from lumen_pipeline.store.home import Home
from tests.models.llm.asking import KEY, configure, shout


@pytest.fixture
def provider(monkeypatch, tmp_path):
    """No client may find a real key or a real host, even where a test names neither."""
    model = Scripted()
    model.scripts["loud"] = shout
    with serving(Provider(model)) as served:
        for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "OPENAI_", "ES_"))]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("ANTHROPIC_CONFIG_DIR", str(tmp_path / "no-profiles"))
        monkeypatch.setenv("ANTHROPIC_BASE_URL", served.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
        yield served


@pytest.fixture
def scripts(provider):
    return provider.model.scripts


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home").create()


@pytest.fixture
def connect(provider, home):
    """Each call gives the LLMs of a new run in the same home."""

    def new_run(backend="anthropic", **settings):
        configure(home, provider, backend=backend, **settings)
        return open_llm(home)

    return new_run
