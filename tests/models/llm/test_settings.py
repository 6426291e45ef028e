"""Routing, consent and embeddings."""

import numpy as np
import pytest

from benchmarks.loopback import Fault
from lumen_pipeline.core.settings.llm import ROUTES, ServerSettings
from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.embedder import Embedder
from lumen_pipeline.steps.llm import open_llm
from tests.models.llm.asking import heard


def test_tasks_are_routed_and_the_flag_names_the_only_back_end(connect, home):
    routed = connect(tasks={"label": "local", "write": "none"}).settings
    tasks = ("extract", "label", "write")
    assert [routed.backend_for(task) for task in tasks] == ["anthropic", "local", "none"]
    assert [open_llm(home, "local").settings.backend_for(task) for task in tasks] == ["local", "local", "none"]
    assert not any(map(open_llm(home, "none").serves, ROUTES))


def test_variables_fill_in_the_server_but_turn_nothing_on(provider, home, monkeypatch):
    address = provider.url.removeprefix("http://")
    given = {"LLM_BASE_URL": address, "LLM_MODEL": "old", "LLM_TIMEOUT": "60", "EMBED_BASE_URL": address}
    for name, value in (given | {"EMBED_MODEL": "old.gguf"}).items():
        monkeypatch.setenv(f"ES_{name}", value)
    assert not any(map(open_llm(home).serves, ROUTES)) and home.settings().models == home.saved_settings().models
    assert heard(open_llm(home, "openai-compatible"), 1) == ["W0"] and provider.requests[0].body["model"] == "old"
    home.edit_settings(lambda document: document.update(models={"embedding": "environment"}))
    assert home.settings().models.embedding == f"{provider.url}/v1#old.gguf"
    monkeypatch.delenv("ES_EMBED_MODEL")
    with pytest.raises(LumenError, match="ES_EMBED_MODEL"):
        home.settings()


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"anthropic": {"model": "claude-opus-5-6"}}, "input_price"),
        ({"server": {"api_key_env": "SOME_KEY"}}, "input_price"),
        ({"server": {"base_url": "nowhere"}}, "not an address"),
        ({"max_cost": float("nan")}, "max_cost"),
        ({"tasks": {"extract": "gpt"}}, "llm.tasks.extract"),
    ],
)
def test_a_bad_setting_is_named(connect, settings, said):
    with pytest.raises(LumenError, match=said):
        connect(**settings)


@pytest.mark.parametrize(
    ("settings", "prices"),
    [
        ({}, (2, 10)),
        ({"model": "claude-sonnet-5"}, (2, 10)),
        ({"model": "claude-sonnet-4-5"}, (3, 15)),
        ({"model": "claude-sonnet-4-6", "input_price": 1}, (1, 15)),
    ],
)
def test_the_default_prices_are_those_of_the_sonnet_that_is_named(connect, settings, prices):
    terms = connect(anthropic=settings).terms("extract")
    assert (terms.input_price, terms.output_price) == prices


def test_only_openais_own_address_implies_its_key():
    prices = {"input_price": 1, "output_price": 1}
    assert ServerSettings(base_url="https://api.openai.com/v1", **prices).key_variable == "OPENAI_API_KEY"
    assert ServerSettings(base_url="https://api.openai.com.example/v1", **prices).key_variable is None


def test_a_missing_key_is_named_before_any_call(connect, provider, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    with pytest.raises(LumenError, match="ANTHROPIC_API_KEY"):
        connect().check()
    assert provider.keys == []


def test_a_local_model_that_fails_never_falls_over_to_a_paid_one(connect, provider, home):
    (home.root / "broken.gguf").write_text("no model")
    with pytest.raises(LumenError, match=r"\[local\]|cannot load"):
        heard(connect(tasks={"extract": "local"}, local={"model": "broken.gguf"}), 1)
    assert provider.keys == []


def test_a_server_gives_embeddings_in_order_and_of_unit_length(provider, home):
    embedder = Embedder(f"{provider.url}/v1#tiny", ResultCache(home.cache))
    expected = np.array([[1, 2], [3, 2]]) / np.sqrt([[5], [13]])
    assert np.allclose(embedder.embed(["a", "abc"], [[], []]), expected)
    provider.faults.append(Fault(404))
    with pytest.raises(LumenError, match="no embeddings for the model tiny"):
        embedder.embed(["new"], [[]])
