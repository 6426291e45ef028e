import pytest

from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.suite import Models
from lumen_pipeline.settings import ModelSettings


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    return Models(ModelSettings(), ResultCache(tmp_path_factory.mktemp("cache")))
