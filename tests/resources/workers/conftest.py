import shutil

import pytest

from lumen_pipeline.core.times import utc_now
from lumen_pipeline.sources.registry import add_source
from lumen_pipeline.sources.scan import scan
from lumen_pipeline.store.home import Home
from tests.pipeline.histories import HISTORY, write_source
from tests.pipeline.running import backfill, knowledge
from tests.resources.workers.processes import PASSWORD, Workers, postgres_server, redis_server


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    """The address of a real Redis, and the folder in which it records every write."""
    folder = tmp_path_factory.mktemp("redis")
    with redis_server(folder) as (address, _), pytest.MonkeyPatch.context() as patch:
        patch.setenv("LUMEN_BROKER_PASSWORD", PASSWORD)
        yield address, folder


@pytest.fixture(scope="module")
def postgres():
    with postgres_server() as address, pytest.MonkeyPatch.context() as patch:
        # SQLAlchemy 2.1 would take psycopg 3, which dagster-postgres neither installs nor works with.
        patch.setenv("LUMEN_POSTGRES_URL", address.replace("postgresql:", "postgresql+psycopg2:"))
        yield address


@pytest.fixture(scope="module")
def shared_home(broker, postgres, tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("shared")).create()
    home.edit_settings(lambda document: document.update(user="Dana", workers={"broker": broker[0]}))
    (home.root / "dagster.yaml").write_text("storage: {postgres: {postgres_url: {env: LUMEN_POSTGRES_URL}}}")
    add_source(home, write_source(home, HISTORY))
    return home


@pytest.fixture(scope="module")
def in_process(shared_home):
    """What a run without workers makes of the history."""
    backfill(shared_home)
    return knowledge(shared_home)


@pytest.fixture(scope="module")
def workers(shared_home, tmp_path_factory):
    workers = Workers(shared_home, tmp_path_factory.mktemp("workers"))
    yield workers
    for worker in workers.alive():
        workers.kill(worker)


@pytest.fixture
def home(shared_home, workers):
    """The shared home with its evidence, but with nothing derived and no cached result."""
    scan(shared_home, utc_now())
    for folder in (shared_home.parquet, shared_home.cache):
        shutil.rmtree(folder, ignore_errors=True)
    shared_home.database.unlink(missing_ok=True)
    workers.attempts()
    yield shared_home
    workers.resume()
