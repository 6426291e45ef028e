import pytest
from lumen_pipeline.cli.stages import ASSETS
from lumen_pipeline.steps.upstream import require_upstream

from lumen_pipeline.cli.launch import STAGES
from lumen_pipeline.definitions import FULL_SYNTHESIS, defs
from lumen_pipeline.errors import LumenError
from lumen_pipeline.steps.context import RunContext
from lumen_pipeline.store.home import Home
from tests.pipeline.running import lumen
from tests.sources.epistemic_db import add_summaries


@pytest.fixture
def home(tmp_path):
    add_summaries(home := Home(tmp_path))
    return home


def test_every_asset_of_a_run_is_a_stage():
    keys = defs().resolve_job_def(FULL_SYNTHESIS).asset_layer.executable_asset_keys
    assert set(ASSETS) == {key.to_user_string() for key in keys}
    assert {name for stage in STAGES.values() for name in stage.assets} == set(ASSETS)


def test_an_unknown_stage_is_wrong_usage(home):
    command = lumen("run", "--only", "polish", "--home", home.root)
    assert command.code == 2
    assert all(name in command.err for name in STAGES)


@pytest.mark.parametrize(
    ("asset", "needed"),
    [("topics", "embeddings"), ("verified_claims", "extracted_claims"), ("store", "extracted_claims")],
)
def test_a_stage_names_what_it_lacks(home, asset, needed):
    with pytest.raises(LumenError, match=f"lumen run --only {needed}`"):
        require_upstream(RunContext(home), asset)
