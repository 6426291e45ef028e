"""llama.cpp for real, in this process and as a server. The model is too small to be right, so it must be harmless."""

import json
from typing import Literal

import numpy as np
import pytest
from pydantic import BaseModel

from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.embedder import Embedder
from lumen_pipeline.models.llm.task import Item, Task
from lumen_pipeline.query import Memory
from lumen_pipeline.steps.llm import open_llm
from lumen_pipeline.store.home import Home
from tests.pipeline.histories import conversation, write_source
from tests.pipeline.running import column, lumen


class Choice(BaseModel):
    code: Literal["zq-1", "zq-2"]


@pytest.fixture(params=["local", "openai-compatible"])
def home(request, tmp_path, gguf_file):
    home, llm = Home(tmp_path / "home"), {"backend": request.param, "max_calls": 8}
    if request.param == "local":
        llm["local"] = {"model": str(gguf_file), "context_tokens": 4096}
    else:
        llm["openai_compatible"] = {"base_url": request.getfixturevalue("chat_server"), "model": "smollm2"}
    home.edit_settings(lambda document: document.update(llm=llm))
    return home


def test_the_schema_binds_a_model_that_was_never_shown_it(home):
    llm = open_llm(home)
    answers = llm.answers(Task("choose", "extract", "Say anything.", Choice), [Item({"n": n}) for n in range(3)])
    (call,) = llm.accounts.log.calls()
    assert all(answers) and call.input_tokens > call.output_tokens > 0 == call.cost


def test_a_whole_run_believes_only_what_was_said_and_pays_once(home):
    source = write_source(home, [conversation("a", "2025-01-06T09:00", "I live in Boston.")])
    first, second = (lumen("run", source, "--home", home.root, "--user", "Dana", "--json") for _ in range(2))
    assert first.code == 0, first.err
    assert "extract" in column(home, "SELECT task FROM llm_usage WHERE outcome = 'answered'")
    assert all(row["quote"] in "I live in Boston." for row in Memory(home).sql("FROM claims"))
    assert json.loads(second.out)["llm"]["calls"] == 0


@pytest.mark.parametrize("route", ["file", "server"])
def test_embeddings_put_like_texts_together(request, route, gguf_file, tmp_path):
    name = str(gguf_file) if route == "file" else f"{request.getfixturevalue('embedding_server')}#smollm2"
    texts = ["The cat sleeps on the sofa.", "The kitten naps on the couch.", "SELECT count(*) FROM invoices;"]
    vectors = Embedder(name, ResultCache(tmp_path)).embed(texts, [[]] * 3)
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-4)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2]


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / "bad.gguf").write_text("no model")
    with pytest.raises(LumenError, match=r"bad\.gguf: llama\.cpp cannot load it"):
        Embedder(str(tmp_path / "bad.gguf"), ResultCache(tmp_path)).embed(["a"], [[]])
