from contextlib import ExitStack

import pytest

from lumen_pipeline.store.home import Home
from tests.models.llm.conftest import provider  # noqa: F401
from tests.query.recall.conftest import memory, own  # noqa: F401
from tests.reflection.research.services import KEYS, NAMES, Service, serving


@pytest.fixture
def services(monkeypatch):
    for name, key in KEYS.items():
        monkeypatch.setenv(f"{name.upper()}_API_KEY", key)
    with ExitStack() as stack:
        yield {name: stack.enter_context(serving(Service(name))) for name in NAMES}


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home").create()
