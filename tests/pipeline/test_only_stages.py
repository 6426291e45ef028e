import pytest

from lumen_pipeline.cli.launch import STAGES
from lumen_pipeline.store.home import Home
from tests.pipeline.running import lumen
from tests.sources.epistemic_db import add_summaries


@pytest.fixture
def home(tmp_path):
    add_summaries(home := Home(tmp_path))
    return home


def test_an_unknown_stage_is_wrong_usage(home):
    command = lumen("run", "--only", "polish", "--home", home.root)
    assert command.code == 2
    assert all(name in command.err for name in STAGES)


def test_a_stage_names_the_first_one_that_it_lacks(home):
    command = lumen("run", "--only", "verify", "--home", home.root)
    assert command.code == 1 and "verified_claims needs messages" in command.err


def test_a_monthly_stage_builds_those_that_it_rests_on():
    assert STAGES["extract"].assets == ["sources", "messages", "extracted_claims"]
    assert STAGES["embeddings"].assets == ["sources", "messages", "summaries", "embeddings"]
