from dataclasses import replace

import numpy as np
import pytest

from lumen_pipeline.steps.search import search_parts
from lumen_pipeline.store.publish import StoreContents
from lumen_pipeline.topics.embeddings import WHOLE_CHARACTERS, bisect_rows, current_vectors, embed_summaries
from lumen_pipeline.topics.summaries import summarize


@pytest.mark.parametrize("roles", [("user", "assistant"), ("user",), ("assistant",)])
def test_a_long_conversation_is_split_and_its_earlier_stretches_never_change(message, roles):
    messages = [message("c", f"turn {n} " + "word " * 80, n, roles[n % len(roles)]) for n in range(60)]
    whole = summarize(messages[::-1])
    assert len(whole) > 3
    assert [key for summary in whole for key in summary.message_keys] == [row.message_key for row in messages]
    for length in range(1, 60):
        *closed, growing = summarize(messages[:length])
        assert closed == whole[: len(closed)]
        assert growing.summary_id == whole[len(closed)].summary_id


def test_a_stretch_stays_within_one_month(message):
    summaries = summarize([message("c", "first"), message("c", "weeks later", 1, day=45)])
    assert [summary.said_at.month for summary in summaries] == [3, 4]


def test_an_upstream_summary_stands_for_the_messages_under_it(message):
    upstream = message("c", "They discussed bees.", 2, "summary", covers=("c/0", "c/1"))
    summaries = summarize([message("c", "bees?"), message("c", "yes", 1), upstream, message("c", "and wasps?", 3)])
    assert [(row.text, row.message_keys) for row in summaries] == [
        ("They discussed bees.", ("c/2", "c/0", "c/1")),
        ("and wasps?", ("c/3",)),
    ]


@pytest.mark.parametrize(
    ("text", "digest"),
    [("why\n```\nx = 1\n```\nso **slow**", "Speed\nwhy so slow"), ("```\nx = 1\n```", "Speed\nx = 1"), ("", "Speed")],
)
def test_a_digest_is_the_title_and_the_prose(message, text, digest):
    assert [row.text for row in summarize([message("c", text, title="Speed")])] == [digest]


def test_the_end_of_a_long_summary_counts(message, embedder):
    opening = "The meeting went over the agenda once more. " * 40
    rows = summarize([message(end, opening + f"Then {end}. " * 60, role="summary") for end in ("violins", "taxes")])
    first, second = (np.array(row.vector) for row in embed_summaries(rows, embedder))
    assert np.linalg.norm(first) == pytest.approx(1, abs=1e-5)
    assert first @ second < 0.97


@pytest.fixture
def long_chat(message):
    turns = [
        ("user", "My cello bow squeaks on the A string whenever I play softly near the bridge. " * 7),
        ("assistant", "Too much rosin can do that, and so can old strings. " * 9 + "How old are they?"),
    ]
    return [message("c", f"{text} {n}", n, role) for n, (role, text) in enumerate(turns * 5)]


def test_a_long_summary_is_made_of_the_vectors_that_search_needs(long_chat, embedder, results, talks):
    messages = long_chat[:4]
    search_parts(StoreContents(user="Ada", messages=messages), embedder)
    paid = results.computed
    (row,) = embed_summaries(summarize(messages), embedder, messages)
    assert results.computed == paid
    bread, cello = current_vectors(talks("bread", count=1) + talks("cello", count=1), [], embedder) @ row.vector
    assert cello > 0.7 > 0.3 > bread


def test_a_vector_holds_no_text_from_outside_its_summary(long_chat, embedder):
    first, last = summarize(long_chat)
    edited = [
        replace(row, text=f"{row.text}. Is your name Ada?") if row.message_key in first.message_keys else row
        for row in long_chat
    ]
    assert len(last.text) > WHOLE_CHARACTERS
    assert embed_summaries([last], embedder, edited) == embed_summaries([last], embedder, long_chat)


def test_a_short_summary_is_embedded_whole(long_chat, embedder):
    (summary,) = summarize(long_chat[:2])
    (row,) = embed_summaries([summary], embedder, long_chat)
    assert np.allclose(row.vector, embedder.embed([summary.text], [()])[0], atol=1e-6)


def test_a_long_summary_of_terse_turns_is_embedded_by_its_own_text(message, embedder):
    messages = [message("c", f"Run the tests of step {n}.", n, ("user", "assistant")[n % 2]) for n in range(50)]
    (summary,) = summarize(messages)
    assert len(summary.text) > WHOLE_CHARACTERS
    assert embed_summaries([summary], embedder, messages) == embed_summaries([summary], embedder)


@pytest.mark.parametrize("rows", [4, 40])
def test_rows_are_bisected_whether_there_are_fewer_or_more_than_dimensions(rows):
    side = np.arange(rows) % 2 == 0
    vectors = np.random.default_rng(0).normal(size=(rows, 8)) + 10 * side[:, None]
    assert len(set(bisect_rows(vectors.astype(np.float32)) == side)) == 1


@pytest.mark.parametrize("fault", [{"model": "another"}, {"text_hash": "older"}, {"summary_id": "gone"}])
def test_a_stale_vector_is_made_anew(talks, embedder, fault):
    summaries = talks("bread", count=2)
    good = embed_summaries(summaries, embedder)
    mixed = [good[0], replace(good[1], vector=(1.0, 0.0), **fault)]
    assert np.allclose(current_vectors(summaries, mixed, embedder), [row.vector for row in good])
