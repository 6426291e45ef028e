import pytest

from lumen_pipeline.core.settings.sections import ModelSettings
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.suite import Models


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    return Models(ModelSettings(), ResultCache(tmp_path_factory.mktemp("cache")))
