from dataclasses import replace
from datetime import datetime

import pytest

from lumen_pipeline.core.rows.topics import Topic
from lumen_pipeline.core.settings.sections import TopicSettings
from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.embedder import Embedder
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.journal import Journal
from lumen_pipeline.topics.catalogue import Catalogue
from lumen_pipeline.topics.decisions import Decision, make_plan, read_decisions, summaries_matching, undo_decision
from lumen_pipeline.topics.editor import TopicEditor
from lumen_pipeline.topics.state import read_state
from lumen_pipeline.topics.summaries import summarize
from lumen_pipeline.topics.update import update_topics

NOW = datetime(2026, 4, 1)


class Reversed(Embedder):
    """As good as the usual model, yet none of its vectors can be compared with that one's."""

    def __init__(self, usual):
        self.name, self.usual = "reversed", usual

    def embed(self, texts, origins):
        return self.usual.embed(texts, origins)[:, ::-1]


class Garden:
    """A home whose topics follow each decision."""

    def __init__(self, home, embedder, summaries):
        self.home, self.embedder, self.summaries = home, embedder, summaries
        self.update()

    def update(self, discover=True, **settings):
        source_ids = {row.message_keys[0]: row.conversation_id for row in self.summaries}
        plan = make_plan(read_decisions(self.home), self.summaries, source_ids)
        found = update_topics(self.home, self.summaries, [], self.embedder, TopicSettings(**settings), discover, plan)
        members = {topic.topic_id: [] for topic in found.topics}
        for row in found.members:
            members[row.topic_id].append(found.summaries[row.summary_id])
        topics, aliases = {t.topic_id: t for t in found.topics}, {a.old_id: a.id for a in found.aliases}
        self.catalogue = Catalogue(topics, members, aliases, self.summaries)
        self.care, self.find = TopicEditor(self.catalogue, read_state(self.home), self.embedder), self.catalogue.find
        assert len({topic.slug for topic in found.topics}) == len(found.topics)
        assert set(aliases.values()) <= topics.keys() and topics.keys().isdisjoint(aliases)
        return found

    def decide(self, decision):
        entry = Journal(self.home).append(decision.kind, decision.body, NOW)
        self.update(discover=False)
        return entry

    def undo(self, entry=None):
        undo_decision(self.home, entry and entry.entry_id[:8], NOW)
        return self.update(discover=False)

    def members(self, name):
        return {row.conversation_id for row in self.catalogue.members[self.find(name).topic_id]}

    def talk(self, *names):
        return [row for name in names for row in self.catalogue.conversation(name)]


def ids(subject, count=6):
    return {f"{subject}-{number}" for number in range(count)}


@pytest.fixture
def garden(tmp_path, embedder, talks):
    return Garden(Home(tmp_path).create(), embedder, talks("bread", "cello", "tax"))


DECISIONS = {
    "seed": (lambda g: g.care.seed("Mine", ["bow", "Bach"]), {"cello-0", "cello-2", "cello-5"}),
    "rename": (lambda g: g.care.rename(g.find("cello"), "Mine"), ids("cello")),
    "merge": (lambda g: g.care.merge(g.find("cello"), [g.find("tax")], "Mine"), ids("cello") | ids("tax")),
    "split": (lambda g: g.care.split(g.find("tax"), g.talk("tax-1", "tax-5"), "Mine"), {"tax-1", "tax-5"}),
}


@pytest.mark.parametrize("upset", ["one topic", "another model", "no history"])
@pytest.mark.parametrize("verb", DECISIONS)
def test_a_decision_survives(garden, verb, upset):
    decide, members = DECISIONS[verb]
    garden.decide(decide(garden))
    topic = garden.find("Mine")
    assert garden.members("Mine") == members and topic.named_by_user
    if upset == "another model":
        garden.embedder = Reversed(garden.embedder)
    if upset == "no history":
        (garden.home.history / "topics.json").unlink()
    garden.update(merge_similarity=0.0 if upset == "one topic" else 0.82)
    assert garden.find(topic.topic_id).label == "Mine"
    if upset == "one topic":
        assert garden.members("Mine") >= members
    else:
        assert garden.members("Mine") == members
    assert upset == "no history" or garden.find("Mine") == topic


@pytest.mark.parametrize("verb", DECISIONS)
def test_undo_brings_back_what_was(garden, verb):
    before = garden.update()
    garden.decide(DECISIONS[verb][0](garden))
    assert garden.undo() == before


def test_a_merged_id_keeps_working_through_later_merges(garden):
    bread, cello, tax = map(garden.find, ("sourdough", "cello", "tax"))
    garden.decide(garden.care.merge(cello, [tax]))
    garden.decide(garden.care.merge(bread, [garden.find(tax.topic_id[:6])]))
    assert garden.catalogue.aliases == {cello.topic_id: bread.topic_id, tax.topic_id: bread.topic_id}


def test_an_earlier_decision_is_undone_without_the_later(garden):
    merge = garden.decide(garden.care.merge(garden.find("cello"), [garden.find("tax")], "Both"))
    garden.decide(garden.care.rename(garden.find("Both"), "Mine"))
    garden.undo(merge)
    assert (garden.members("Mine"), garden.members("tax")) == (ids("cello"), ids("tax"))


def test_a_seed_is_not_undone_from_under_a_later_decision(garden):
    seed = garden.decide(garden.care.seed("Bach", []))
    rename = garden.decide(garden.care.rename(garden.find("Bach"), "Suites"))
    with pytest.raises(LumenError, match=f"undo them first: {rename.entry_id[:8]}"):
        garden.undo(seed)


def test_a_split_finds_the_two_subjects(garden):
    garden.decide(garden.care.merge(garden.find("cello"), [garden.find("tax")], "Both"))
    split = garden.care.split(garden.find("Both"))
    garden.decide(split)
    halves = [garden.members("Both"), garden.members(split.topic_id)]
    assert sorted(halves, key=min) == [ids("cello"), ids("tax")]
    assert not garden.find(split.topic_id).named_by_user


@pytest.mark.parametrize("discover", [True, False])
def test_new_summaries_join_a_merged_topic(tmp_path, embedder, talks, discover):
    garden = Garden(Home(tmp_path).create(), embedder, talks("bread", "cello", "tax", count=5))
    garden.decide(garden.care.merge(garden.find("cello"), [garden.find("sourdough")], "Hobbies"))
    garden.summaries = talks("bread", "cello", "tax")
    garden.update(discover)
    assert garden.members("Hobbies") == ids("bread") | ids("cello")


def test_a_seed_waits_for_its_summaries(tmp_path, embedder, talks):
    garden = Garden(Home(tmp_path).create(), embedder, talks("bread", "cello"))
    garden.decide(garden.care.seed("Money", ["tax return", "penalty"]))
    assert garden.members("Money") == set()
    garden.summaries = talks("bread", "cello", "tax")
    assert len(garden.update().topics) == 3
    assert garden.members("Money") == ids("tax")


def test_retag_moves_only_what_is_named(garden):
    cello, tax = garden.find("cello"), garden.find("tax")
    garden.decide(garden.care.retag(cello, garden.talk(*ids("tax", 4))))
    garden.update(merge_similarity=0.81)
    assert garden.members(tax.topic_id) == {"tax-4", "tax-5"}
    assert garden.care.retag(cello, garden.talk("tax-0")) is None


def test_retag_draws_in_what_fits_better(garden):
    cello, tax = garden.find("cello"), garden.find("tax")
    garden.decide(garden.care.retag(cello, garden.talk("tax-0")))
    garden.decide(garden.care.retag(tax, garden.care.drawn_to(tax, 0.3)))
    assert (garden.members(cello.topic_id), garden.members(tax.topic_id)) == (ids("cello"), ids("tax"))


def test_an_empty_topic_draws_by_its_label(garden):
    garden.decide(garden.care.seed("Making bread at home", []))
    drawn = {row.conversation_id for row in garden.care.drawn_to(garden.find("Making bread at home"), 0.3)}
    assert drawn and drawn <= ids("bread")


def test_a_generated_label_gives_way_to_the_users(garden):
    cello = garden.find("cello")
    garden.decide(Decision(verb="seed", topic_id="0" * 12, label=cello.label.upper(), imported=[]))
    assert garden.find(cello.topic_id).label.casefold() != cello.label.casefold()


def test_a_decision_follows_a_message_into_its_upstream_summary(garden, message):
    garden.decide(garden.care.retag(garden.find("cello"), garden.talk("tax-0")))
    upstream = message("tax-0", "Asked about a tax deduction.", position=1, role="summary", covers=("tax-0/0",))
    garden.summaries = [row for row in garden.summaries if row.conversation_id != "tax-0"] + summarize([upstream])
    garden.update()
    assert "tax-0" in garden.members("cello")


def test_imported_seeds_may_share_members_and_yield_to_the_user(garden):
    garden.decide(garden.care.seed("Mine", [], garden.talk("tax-0")))
    for key, label in (("a", "Taxes"), ("b", "Freelancing")):
        garden.decide(Decision(verb="seed", topic_id=key * 12, label=label, imported=["tax-0", "tax-3", "absent"]))
    assert garden.members("Mine") == {"tax-0"}
    assert garden.members("Taxes") == garden.members("Freelancing") == {"tax-3"}


def test_the_journal_holds_no_generated_label(garden):
    garden.decide(garden.care.merge(garden.find("cello"), [garden.find("sourdough")]))
    assert "sourdough" not in Journal(garden.home).path.read_text().lower()


@pytest.mark.parametrize(
    ("attempt", "reason"),
    [
        (lambda g: g.care.rename(g.find("tax"), g.find("cello").label.upper()), "already called"),
        (lambda g: g.care.merge(g.find("tax"), [g.find("tax")]), "with itself"),
        (lambda g: g.care.split(g.find("tax"), g.talk("cello-0")), "none of the 6"),
        (lambda g: g.care.split(g.find("tax"), g.talk(*ids("tax"))), "all of the 6"),
        (lambda g: g.find("knitting"), "no topic is called"),
        (lambda g: g.find(" "), "no topic is called"),
        (lambda g: g.talk("tax-"), "fits 6 conversations: tax-0"),
        (lambda g: g.undo(), "no decision to undo"),
    ],
)
def test_a_mistake_is_a_plain_error(garden, attempt, reason):
    with pytest.raises(LumenError, match=reason):
        attempt(garden)


def test_a_whole_label_beats_a_part_and_ambiguity_lists_the_candidates():
    topics = [Topic("a1", "Tax", "money"), Topic("a2", "Tax returns", "returns")]
    catalogue = Catalogue({topic.topic_id: topic for topic in topics}, {}, {"ff": "a2"}, [])
    assert [catalogue.find(name).topic_id for name in ("TAX", "tax  ret", "money.md", "ff")] == ["a1", "a2"] * 2
    with pytest.raises(LumenError, match="fits 2 topics: a1 'Tax', a2 'Tax returns'"):
        catalogue.find("a")


@pytest.mark.parametrize(
    ("keyword", "text", "found"),
    [("cat", "Two CATS", True), ("cat", "a catalogue", False), ("C++", "in c++.", True), ("蜜蜂", "で蜜蜂を", True)],
)
def test_keywords_are_whole_words(talks, keyword, text, found):
    assert bool(summaries_matching([replace(talks("tax")[0], text=text)], [keyword])) == found
