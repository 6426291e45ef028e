from dataclasses import replace

import numpy as np
import pytest

from lumen_pipeline.core.settings.sections import TopicSettings
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.home import Home
from lumen_pipeline.topics.decisions import Plan
from lumen_pipeline.topics.embeddings import embed_summaries, unit
from lumen_pipeline.topics.state import read_state, write_state
from lumen_pipeline.topics.summaries import summarize
from lumen_pipeline.topics.topic_map import find_mixed_topics
from lumen_pipeline.topics.update import update_topics


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path).create()


@pytest.fixture
def update(home, embedder):
    def run(summaries, discover=True, **settings):
        embeddings = embed_summaries(summaries, embedder)
        return update_topics(home, summaries, embeddings, embedder, TopicSettings(**settings), discover)

    return run


def subjects(found):
    return {
        topic: {row.conversation_id.split("-")[0] for row in found.members if row.topic_id == topic.topic_id}
        for topic in found.topics
    }


@pytest.mark.parametrize("discover", [True, False])
@pytest.mark.parametrize("count", [0, 1, 2, 5])
def test_a_tiny_history_has_topics(update, talks, count, discover):
    found = update(talks("bread", "cello", "tax")[:count], discover)
    assert len(found.topic_of_message()) == count
    assert all(len(names) == 1 for names in subjects(found).values())
    assert all(2 <= len(topic.label.split()) <= 5 for topic in found.topics)


def test_subjects_become_topics_named_in_their_own_words(update, talks):
    found = subjects(update(talks("bread", "cello", "tax")))
    assert sorted(map(sorted, found.values())) == [["bread"], ["cello"], ["tax"]]
    for topic, (name,) in found.items():
        assert {"bread": "sourdough"}.get(name, name) in topic.label.lower()


def test_more_than_twenty_subjects_become_as_many_topics_with_a_file_each(update, message):
    names = (
        *("sourdough", "cello", "taxes", "kayak", "chess", "knitting", "diabetes", "Kubernetes", "orchids", "mortgage"),
        *("marathon", "telescope", "beehive", "pottery", "Spanish", "aquarium", "motorcycle", "wedding", "espresso"),
        *("archery", "plumbing", "passport", "parrot", "yoga"),
    )
    texts = ("{}", "about {}", "{} help", "my {}", "{} again")
    found = update(summarize([message(f"{name}-{n}", t.format(name)) for name in names for n, t in enumerate(texts)]))
    assert len({topic.slug for topic in found.topics}) == len(found.topics) > 20
    assert len(found.members) == len(names) * len(texts)


@pytest.mark.parametrize("text", ["?!", "the and of", "bees", "屋上で蜜蜂を飼っています", "Я держу пчёл на крыше", ""])
def test_any_text_gets_a_label_and_a_file_name(update, message, text):
    found = update(summarize([message("c", text)]))
    assert len(found.topics) == bool(text)
    assert all(2 <= len(topic.label.split()) <= 5 and topic.slug for topic in found.topics)


@pytest.mark.parametrize("discover", [True, False])
def test_unchanged_input_costs_nothing(update, talks, home, results, discover):
    summaries = talks("bread", "cello")
    first = update(summaries)
    before = results.computed, (home.history / "topics.json").stat().st_mtime_ns
    assert update(summaries[::-1], discover) == first
    assert (results.computed, (home.history / "topics.json").stat().st_mtime_ns) == before


def test_tagging_moves_the_centroid_once(update, talks, home, embedder):
    (topic,) = update(talks("bread", count=5)).topics
    old = np.array(read_state(home).topics[topic.topic_id].centroid)
    summaries = talks("bread")
    new = np.array(embed_summaries(summaries[-1:], embedder)[0].vector)
    for _ in range(2):
        assert update(summaries, discover=False).topic_of_message()["bread-5/0"] == topic.topic_id
        assert np.allclose(read_state(home).topics[topic.topic_id].centroid, unit(0.85 * old + 0.15 * new), atol=1e-5)


@pytest.mark.parametrize(("count", "topics"), [(1, 2), (6, 3)])
def test_a_new_subject_waits_until_there_is_much_of_it(update, talks, count, topics):
    before = update(talks("bread", "cello")).topics
    after = update(talks("bread", "cello") + talks("tax", count=count), discover=False).topics
    assert len(after) == topics
    assert set(before) <= set(after)


def test_a_due_discovery_waits_until_enough_has_changed(update, talks, home, embedder):
    update(talks("bread", "cello", count=5))
    discovered = []
    for added in (1, 1, 2, 3):
        summaries = talks("bread", "cello", count=5) + talks("tax", count=added)
        found = update_topics(home, summaries, [], embedder, TopicSettings(), True, changed_share=0.15)
        discovered.append((bool(read_state(home).discovered), len(found.members)))
    assert [was for was, _ in discovered] == [False, False, True, False]
    assert [members for _, members in discovered] == [10, 10, 12, 13]


def test_ids_and_slugs_survive_rediscovery(update, talks):
    before = update(talks("bread", "cello", count=3)).topics
    after = update(talks("bread", "cello", "tax")).topics
    assert {(row.topic_id, row.slug) for row in before} < {(row.topic_id, row.slug) for row in after}


def test_centroids_of_another_model_are_not_used(update, talks, home):
    before = update(talks("bread", "cello"))
    state = read_state(home)
    state.model, state.discovered = "another", "by another"
    for topic in state.topics.values():
        topic.centroid = [1.0, 0.0]
    write_state(home, state)
    assert update(talks("bread", "cello"), discover=False) == before


@pytest.mark.parametrize("discover", [True, False])
def test_a_topic_ends_with_its_summaries(update, talks, discover):
    update(talks("bread", "cello"))
    assert list(subjects(update(talks("cello"), discover)).values()) == [{"cello"}]
    assert update([], discover).topics == []


def test_a_label_does_not_outlive_its_words(update, talks):
    summaries = talks("cello")
    (before,) = update(summaries).topics
    (after,) = update([replace(row, text=row.text.replace("cello", "viola")) for row in summaries], False).topics
    assert after.topic_id == before.topic_id
    assert "cello" not in after.label.lower()


def test_a_merge_leaves_an_alias_and_a_mixed_topic_is_flagged(update, talks, embedder):
    summaries = talks("bread", "cello")
    embeddings = embed_summaries(summaries, embedder)
    apart = update(summaries)
    assert find_mixed_topics(apart, embeddings) == []
    merged = update(summaries, merge_similarity=0.0)
    (topic,), (alias,) = merged.topics, merged.aliases
    assert {alias.old_id, alias.id} == {row.topic_id for row in apart.topics}
    assert find_mixed_topics(merged, embeddings) == [topic.topic_id] == [alias.id]


def test_conversations_that_pass_through_two_topics_link_them(update, talks):
    summaries = talks("bread", "cello")
    assert update(summaries).edges == []
    (edge,) = update([replace(row, conversation_key=row.conversation_id[-1]) for row in summaries]).edges
    assert edge.topic_a < edge.topic_b
    assert edge.weight == 1


def test_a_damaged_state_file_is_a_plain_error(update, talks, home):
    update(talks("bread"))
    (home.history / "topics.json").write_text('{"topics": ')
    with pytest.raises(LumenError, match="damaged"):
        update(talks("bread"))


def test_a_file_name_follows_the_users_label_and_its_undoing(update, talks, home, embedder):
    summaries = talks("cello")
    (found,) = update(summaries).topics
    slugs = []
    for labels in ({found.topic_id: "String quartet"}, {found.topic_id: "Profile"}, {}):
        plan = Plan(labels=labels)
        slugs += [row.slug for row in update_topics(home, summaries, [], embedder, TopicSettings(), False, plan).topics]
    assert slugs == ["string-quartet", "profile-2", found.slug]
