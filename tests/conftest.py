import pytest

from lumen_pipeline.topics.projection import numba_cache_folder
from tests.thrift import economise


@pytest.fixture(scope="session", autouse=True)
def _away_from_the_real_home(tmp_path_factory):
    """A test that forgets `--home` must not touch the memory of whoever runs it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LUMEN_HOME", str(tmp_path_factory.mktemp("default") / "home"))
        patch.delenv("DAGSTER_HOME", raising=False)
        yield


@pytest.fixture(scope="session", autouse=True)
def _umap_compiles_once():
    """A test with a scratch HOME would otherwise get an empty cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NUMBA_CACHE_DIR", str(numba_cache_folder()))
        yield


@pytest.fixture(scope="session", autouse=True)
def _in_utc():
    """A new home takes the machine's zone, which would move the days that tests expect."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "UTC")
        yield


@pytest.fixture(scope="session", autouse=True)
def _thrift():
    with pytest.MonkeyPatch.context() as patch:
        economise(patch)
        yield


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A folder's tests share built homes and loaded models, so they stay in one process."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name))
