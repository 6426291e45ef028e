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


def test_a_fetch_with_nothing_new_writes_nothing(tmp_path):
    items = [f"{n:04}" for n in range(1200)]
    fetch(ResultCache(tmp_path), items)
    cache = ResultCache(tmp_path)
    before = cache.path.read_bytes()
    assert fetch(cache, items) == shout(items)
    assert (cache.computed, cache.path.read_bytes()) == (0, before)


def test_an_open_cache_sees_what_another_forgot_or_replaced(tmp_path):
    cache = ResultCache(tmp_path)
    fetch(cache, ["secret", "b"])
    ResultCache(tmp_path).forget(["message secret"], lambda _: False)
    assert b"SECRET" not in cache.path.read_bytes()
    fetch(cache, ["secret", "b"])
    assert cache.computed == 3
    cache.path.unlink()
    fetch(cache, ["b"])
    assert fetch(ResultCache(tmp_path), ["b"], compute=None) == [b"B"]


LONG = [f"{n:04} " * 200 for n in range(400)]
DAMAGES = {
    "a quarter": lambda raw: raw[: len(raw) * 3 // 4],
    "a few bytes": lambda raw: raw[:-100],
    "a hole": lambda raw: raw[:-80_000] + b"\xff" * 9000 + raw[-71_000:],
    "the header": lambda raw: b"x" * 100 + raw[100:],
}
ORIGINS = [[item[:4]] for item in LONG]


def damaged_cache(folder, kind):
    ResultCache(folder).fetch("loud", LONG, ORIGINS, shout, "Shouting")
    cache = ResultCache(folder)
    cache.path.write_bytes(DAMAGES[kind](cache.path.read_bytes()))
    return cache


def holds(folder, text):
    return any(text in path.read_bytes() for path in folder.iterdir())


@pytest.mark.parametrize("kind", DAMAGES)
def test_a_damaged_file_is_set_aside_until_something_is_forgotten(tmp_path, capsys, kind):
    cache = damaged_cache(tmp_path, kind)
    damaged = cache.path.read_bytes()
    assert not cache.file.is_sound()

    assert cache.fetch("loud", LONG, ORIGINS, shout, "Shouting") == shout(LONG)
    assert cache.computed == len(LONG) and cache.file.is_sound()
    assert cache.file.damaged.read_bytes() == damaged
    warning = " ".join(capsys.readouterr().err.split())
    assert f"{cache.path} was damaged" in warning and "paid for again" in warning
    cache.forget(["0007"], lambda _: False)
    assert holds(tmp_path, b"0008 0008") and not holds(tmp_path, b"0007 0007")


@pytest.mark.parametrize("kind", DAMAGES)
def test_a_forget_that_finds_the_damage_leaves_no_copy(tmp_path, kind):
    damaged_cache(tmp_path, kind).forget(["0007"], lambda _: False)
    assert not holds(tmp_path, b"0007 0007")


def test_a_sound_file_is_not_set_aside(tmp_path):
    cache = ResultCache(tmp_path)
    fetch(cache, ["a"])
    cache.file.set_aside_if_damaged()
    assert fetch(cache, ["a"], compute=None) == [b"A"] and not cache.file.damaged.exists()
