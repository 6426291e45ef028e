import os
import shutil
import socket
import subprocess

import pytest

from lumen_pipeline.sources.registry import add_source
from lumen_pipeline.store.home import Home
from tests.pipeline.histories import HISTORY, write_source
from tests.pipeline.running import backfill, knowledge
from tests.scale.crew import Crew, until

PASSWORD = "open sesame/@1"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture(scope="package")
def broker(tmp_path_factory):
    """A real Redis, and the file in which it records every write."""
    if not shutil.which("redis-server") and not os.environ.get("CI"):
        pytest.skip("redis-server is not installed")
    folder, port = tmp_path_factory.mktemp("redis"), free_port()
    options = ["--bind", "127.0.0.1", "--port", str(port), "--requirepass", PASSWORD, "--appendonly", "yes"]
    server = subprocess.Popen(["redis-server", *options, "--save", "", "--logfile", "log"], cwd=folder)
    try:
        until(lambda: (folder / "log").exists() and "Ready to accept" in (folder / "log").read_text())
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("LUMEN_BROKER_PASSWORD", PASSWORD)
            yield f"redis://127.0.0.1:{port}/0", folder
    finally:
        server.kill()
        server.wait()


@pytest.fixture(scope="package")
def shared(broker, tmp_path_factory):
    """The workers' home, and what a run in one process made of it."""
    home = Home(tmp_path_factory.mktemp("shared")).create()
    home.edit_settings(lambda document: document.update(user="Dana", workers={"broker": broker[0]}))
    add_source(home, write_source(home, HISTORY))
    backfill(home)
    return home, knowledge(home)


@pytest.fixture(scope="package")
def crew(shared, tmp_path_factory):
    crew = Crew(shared[0], tmp_path_factory.mktemp("crew"))
    yield crew
    crew.dismiss()


@pytest.fixture
def home(shared, crew):
    """With nothing derived."""
    home = shared[0]
    shutil.rmtree(home.parquet, ignore_errors=True)
    home.database.unlink(missing_ok=True)
    crew.work()
    yield home
    crew.resume()
