import sqlite3
from contextlib import closing

import pytest

from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.cache import CHUNK, ResultCache
from lumen_pipeline.models.embedder import Embedder


def shout(items):
    return [item.upper().encode() for item in items]


def fetch(cache, items, model="loud", compute=shout):
    return cache.fetch(model, items, [[f"message {item}"] for item in items], compute, "Shouting")


def test_each_item_is_paid_for_once_whatever_its_batch(tmp_path):
    first, second = ResultCache(tmp_path), ResultCache(tmp_path)
    assert fetch(first, ["a", "b", "a"]) == [b"A", b"B", b"A"]
    assert fetch(second, ["c", "b"]) == [b"C", b"B"]
    assert (first.computed, second.computed) == (2, 1)


def test_another_model_shares_no_result(tmp_path):
    cache = ResultCache(tmp_path)
    fetch(cache, ["a"])
    assert fetch(cache, ["a"], "quiet", lambda items: [b"..."]) == [b"..."]


def test_an_interrupted_run_keeps_what_it_finished(tmp_path):
    items = [f"{n:04}" for n in range(CHUNK + 5)]

    def interrupted(chunk):
        if len(chunk) < CHUNK:
            raise KeyboardInterrupt
        return shout(chunk)

    with pytest.raises(KeyboardInterrupt):
        fetch(ResultCache(tmp_path), items, compute=interrupted)
    resumed = ResultCache(tmp_path)
    fetch(resumed, items)
    assert resumed.computed == 5


def test_a_result_names_the_messages_that_it_came_from(tmp_path):
    cache = ResultCache(tmp_path)
    fetch(cache, ["a"])
    with closing(sqlite3.connect(cache.path)) as db:
        assert db.execute("SELECT message_key, value FROM origins JOIN results USING (key)").fetchall() == [
            ("message a", b"A")
        ]


def test_a_model_that_cannot_be_loaded_is_a_one_line_error(tmp_path):
    with pytest.raises(LumenError, match="could not be loaded") as raised:
        Embedder(str(tmp_path / "no" / "model"), ResultCache(tmp_path)).embed(["a"], [[]])
    assert "\n" not in str(raised.value)
