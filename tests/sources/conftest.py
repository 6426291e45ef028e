import json
import shutil
from datetime import datetime
from itertools import count
from pathlib import Path

import pytest

from lumen_pipeline.sources.registry import add_source
from lumen_pipeline.sources.scan import scan
from lumen_pipeline.store.evidence import Evidence
from lumen_pipeline.store.home import Home


@pytest.fixture
def now():
    return datetime(2026, 12, 1, 15, 30)


@pytest.fixture
def home(tmp_path):
    return Home.locate(tmp_path / "home")


@pytest.fixture
def samples(tmp_path):
    """A copy, under a name that a database URI must escape."""
    return shutil.copytree(Path(__file__).parents[1] / "samples", tmp_path / "samples #1 100%?")


@pytest.fixture
def chat():
    """Build a native conversation from (time, text) pairs, all the user's."""

    def build(identifier, *turns, **fields):
        messages = [
            {"id": f"m{number}", "role": "user", "timestamp": time, "content": text}
            for number, (time, text) in enumerate(turns, 1)
        ]
        return {"id": identifier, "messages": messages, **fields}

    return build


@pytest.fixture
def write(tmp_path):
    """Write records as JSON Lines, or bytes as they are, to a new file or over a given one."""
    numbers = count()

    def to_file(*records, path=None):
        path = path or tmp_path / f"history-{next(numbers)}"
        path.write_bytes(b"".join(r if isinstance(r, bytes) else json.dumps(r).encode() + b"\n" for r in records))
        return path

    return to_file


@pytest.fixture
def ingest(tmp_path, now):
    """Load files one after another into a new home, and return its messages."""
    numbers = count()

    def load(*paths):
        home = Home.locate(tmp_path / f"home-{next(numbers)}")
        for path in paths:
            add_source(home, path)
            scan(home, now)
        return Evidence(home).read_all()

    return load
