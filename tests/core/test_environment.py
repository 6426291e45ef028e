from pathlib import Path

import pytest

from lumen_pipeline.core.settings.environment import EQUIVALENTS, SOURCE
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.sources.registry import add_source, remove_source
from lumen_pipeline.sources.scan import scan
from lumen_pipeline.store.home import Home

ROOT = Path(__file__).parents[2]
LCM = ROOT / "tests" / "samples" / "lcm-old" / "lcm.db"


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home").create()


def test_a_variable_counts_where_the_file_is_silent_and_is_never_saved(home, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    given = {"SIMILARITY_THRESHOLD": "0.65", "MERGE_THRESHOLD": " 0.9 ", "CENTROID_UPDATE_WEIGHT": ""}
    for name, value in (given | {"MIN_DISCOVERY_BATCH": "3", "SYNTHESIS_OUTPUT_DIR": "out"}).items():
        monkeypatch.setenv(f"ES_{name}", value)
    home.edit_settings(lambda document: document.update(topics={"tag_similarity": 0.4}))
    expected = {"tag_similarity": 0.4, "centroid_weight": 0.15, "merge_similarity": 0.9, "discovery_batch": 3}
    assert home.settings().topics.model_dump() == expected
    assert home.resolve(home.settings().pages.folder) == tmp_path / "out"
    assert home.saved_settings().model_dump(exclude_unset=True, exclude={"timezone"}) == {
        "topics": {"tag_similarity": 0.4}
    }


def test_the_lcm_database_is_a_source_while_it_is_set(home, monkeypatch):
    monkeypatch.setenv(SOURCE, str(LCM))
    assert scan(home, utc_now()).messages_added
    monkeypatch.delenv(SOURCE)
    assert home.settings().sources == ()


def test_the_lcm_database_can_still_be_registered(home, monkeypatch):
    monkeypatch.setenv(SOURCE, str(LCM))
    with pytest.raises(LumenError, match=SOURCE):
        remove_source(home, LCM)
    add_source(home, LCM)
    assert len(home.settings().sources) == len(home.saved_settings().sources) == 1


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ES_MERGE_THRESHOLD", "82"),
        ("ES_SIMILARITY_THRESHOLD", "0,65"),
        ("ES_CENTROID_UPDATE_WEIGHT", "nan"),
        ("ES_MIN_DISCOVERY_BATCH", "0"),
        ("ES_SYNTHESIS_OUTPUT_DIR", str(LCM)),
        ("ES_LCM_DB", str(LCM.parent)),
    ],
)
def test_a_bad_value_names_its_variable(home, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(LumenError, match=name):
        home.settings()


def test_the_environment_names_no_provider(home, monkeypatch):
    for name in ("ES_EMBED_BASE_URL", "ES_EMBED_MODEL", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(name, "anything")
    assert home.settings() == home.saved_settings()


def test_each_variable_is_documented_with_its_setting():
    page = (ROOT / "docs" / "how-to" / "migrate.md").read_text()
    assert [name for name, path in EQUIVALENTS.items() if f"| `{name}` | `{'.'.join(path)}`" not in page] == []
