import pytest
import yaml

from lumen_pipeline.errors import LumenError
from lumen_pipeline.resources import instance as overrides
from lumen_pipeline.resources import workers
from lumen_pipeline.resources.instance import open_instance
from lumen_pipeline.store.home import Home
from tests.pipeline.running import lumen
from tests.resources.workers.processes import free_port


def home_with(folder, broker):
    home = Home(folder).create()
    home.settings_file.write_text(f'[workers]\nbroker = "{broker}"\n')
    return home


def test_a_worker_names_what_it_lacks(tmp_path, monkeypatch):
    assert "under [workers]" in lumen("worker", "--home", tmp_path).err
    assert "workers.broker" in lumen("worker", "--home", home_with(tmp_path, "localhost:6379").root).err
    monkeypatch.setattr(workers, "find_spec", lambda name: None)
    assert 'pip install ".[workers]"' in lumen("worker", "--home", tmp_path).err


def test_a_broker_that_is_down_is_named_without_its_password(tmp_path):
    port = free_port()
    command = lumen("worker", "--home", home_with(tmp_path, f"redis://:hunter2@127.0.0.1:{port}/0").root)
    assert command.code == 1 and f"127.0.0.1:{port} cannot be used" in command.err and "hunter2" not in command.err


def test_a_homes_own_dagster_settings_last(tmp_path):
    own = {"storage": {"sqlite": {"base_dir": str(tmp_path / "elsewhere")}}}
    (tmp_path / "dagster.yaml").write_text(yaml.safe_dump(own))
    with open_instance(Home(tmp_path)) as instance:
        assert not instance.get_runs() and not instance.telemetry_enabled
    assert list((tmp_path / "elsewhere").rglob("runs.db"))
    assert yaml.safe_load((tmp_path / "dagster" / "dagster.yaml").read_text()).items() >= own.items()


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("storage: [hunter2", "not valid YAML at line 1"),
        ("- hunter2", "expected sections"),
        ("storag: hunter2", "rejects the top level"),
        ("storage: {postgres: {postgres_url: {env: NOT_SET_ANYWHERE}}}", "variable that is not set"),
    ],
)
def test_bad_dagster_settings_name_their_file(tmp_path, text, problem):
    (tmp_path / "dagster.yaml").write_text(text)
    with pytest.raises(LumenError, match=problem) as raised:
        open_instance(Home(tmp_path))
    assert str(tmp_path / "dagster.yaml") in str(raised.value) and "hunter2" not in str(raised.value)


def test_postgres_names_its_extra(tmp_path, monkeypatch):
    (tmp_path / "dagster.yaml").write_text("storage: {postgres: {postgres_url: {env: LUMEN_POSTGRES_URL}}}")
    monkeypatch.setattr(overrides, "find_spec", lambda name: None)
    with pytest.raises(LumenError, match=r"\[postgres\]"):
        open_instance(Home(tmp_path))
