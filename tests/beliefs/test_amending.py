"""A decision that is published at the cost of what it touches must give what forming everything again gives."""

import random
import shutil
from dataclasses import replace
from itertools import pairwise

import duckdb
import pytest

from lumen_pipeline.belief_store import HomeStore, PartialStore
from lumen_pipeline.beliefs import formation
from lumen_pipeline.cli.shell.names import id_for
from lumen_pipeline.core.rows.entities import Entity, EntityName
from lumen_pipeline.core.rows.pages import Filing
from lumen_pipeline.core.rows.topics import Summary, TopicEdge, TopicMember
from lumen_pipeline.errors import LumenError
from lumen_pipeline.reflection.tasks import reflection_tables
from lumen_pipeline.steps import amending
from lumen_pipeline.steps.publishing import republish
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.publish import publish
from tests.beliefs.histories import History, day

ENTITIES = [Entity("dana", "Dana", "user"), Entity("sam", "Sam", "person"), Entity("shop", "Shop", "project")]
SAYINGS = {
    "Dana lives in {}.": ("situation", "residence"),
    "Dana works at {}.": ("situation", "employer"),
    "Dana plans to visit {} in March.": ("plan", "plans"),
    "Dana visited {}.": ("event", "other"),
    "Dana likes {}.": ("preference", "tastes"),
    "Dana met Sam in {}.": ("event", "people"),
    "Shop ships to {}.": ("project", "work"),
}
PLACES = "Oslo Lima Riga Bern Graz Cork Pisa Linz".split()  # noqa: SIM905
DEFINING = """frame hunch
    decay: exponential halflife: 30d
belief {} in hunch
    "A hunch."
    confidence: 0.7
"""


def random_home(root, seed):
    """Publish and export sixty claims, with repeats, conflicts, shared messages, summaries and orphans."""
    chance, history, filings = random.Random(seed), History(), []
    for number in range(60):
        saying, (frame, facet) = chance.choice(list(SAYINGS.items()))
        rivals = [claim for claim in history.claims if claim.frame == frame and chance.random() < 0.07]
        claim = history.say(
            saying.format(chance.choice(PLACES)),
            number * 3,
            chat=f"chat{chance.randrange(30)}",
            topic=f"t{chance.randrange(12)}",
            orphaned=chance.random() < 0.05,
            against={chance.choice(["update", "update", "direct", "possible", "nuance"]): each for each in rivals},
            frame=frame,
            origin=chance.choice(["stated"] * 4 + ["summary"]),
            entity_id="shop" if frame == "project" else "dana",
            marks_change=chance.random() < 0.2,
        )
        filings.append(Filing(claim.claim_id, facet, 0.9, "overview", history.topics[claim.message_key]))
        if number % 9 == 8:  # the last message says it too
            message, before = history.messages.pop(), history.messages.pop()
            history.messages.append(replace(before, text=before.text + message.text))
            shift, place = len(before.text), {"message_key": before.message_key, "said_at": before.said_at}
            place |= {"quote_start": claim.quote_start + shift, "quote_end": claim.quote_end + shift}
            history.claims[-1] = replace(claim, conversation_key=before.conversation_key, **place)
    contents = history.contents(day(400))
    ids = [topic.topic_id for topic in contents.topics]
    keys = {each: tuple(key for key, topic in history.topics.items() if topic == each) for each in ids}
    contents = replace(
        contents,
        summaries=[Summary(each, each, each, day(0), "", keys[each]) for each in ids],
        members=[TopicMember(each, each, each, each, 1.0) for each in ids],
        edges=[TopicEdge(one, other, 0.5) for one, other in pairwise(ids)],
        entities=ENTITIES,
        entity_names=[EntityName(each.entity_id, each.name) for each in ENTITIES],
        filings=filings,
    )
    home = Home(root)
    publish(home, contents, day(400))
    republish(home, reflection_tables)
    return home


def random_decisions(home, chance):
    """Return a function of a store for each kind of decision, with targets that are drawn from the home."""
    whole = HomeStore(home)
    graph = whole.graph
    held = [node.id for node in graph.held()]
    one, other = chance.sample(held, 2)
    rivals = [(node.id, name) for node in graph.held() for kind, name in node.links if kind == "contrasts"]
    pair = chance.choice(rivals or [(one, other)])
    record = chance.choice(list(graph.records.values()))
    source, name = chance.choice([record.id, record.conversation or record.id]), f"n{chance.randrange(10**6)}"
    withdrawn = [key for key in (*graph.records, *graph.beliefs) if graph.status(key) in ("retracted", "disputed")]
    contracted = [key for key in graph.records if graph.status(key) == "contracted"]
    back, undone = chance.choice(withdrawn or [one]), chance.choice([None, *(d.entry_id for d in whole.decisions)])
    return [
        lambda store: store.dispute(one[:9]),
        lambda store: store.dispute(chance.choice(held), changed=True),
        lambda store: store.confirm(one),
        lambda store: store.correct(one, f"Dana lives with Sam in {name}."),
        lambda store: store.correct(one, f"Dana has left {name}.", changed=True),
        lambda store: store.prefer(*pair),
        lambda store: store.supersede(*pair),
        lambda store: store.reconcile(*pair),
        lambda store: store.retract(source),
        lambda store: store.contract(source, "a joke"),
        lambda store: store.reinstate(back),
        lambda store: (store.reinstate(key := chance.choice(contracted or [source])), store.recover(key))[1],
        lambda store: store.revise(one, "Dana put it another way.", 0.6),
        lambda store: store.revise(record.id, "Other words."),
        lambda store: store.assert_record(name, "Seen."),
        lambda store: store.believe(name, "Sam follows.", 0.8, sources=[one, other, record.id]),
        lambda store: store.declare(DEFINING.format(name)),
        lambda store: store.believe(name, "Another hunch.", 0.6, "hunch", [one]),
        lambda store: store.undo(undone),
        lambda store: store.undo(),
    ]


def published(home):
    with duckdb.connect() as db:
        db.execute(f"ATTACH '{home.database}' AS store (READ_ONLY)")
        names = db.sql("SELECT schema_name || '.' || table_name FROM duckdb_tables()").fetchall()
        rows = " UNION ALL ".join(f"SELECT '{name}', row::VARCHAR FROM store.{name} AS row" for (name,) in names)
        tables = db.sql(f"{rows} ORDER BY ALL").fetchall()
    # The index shows the time of day in a home that has had no run.
    files = {path.relative_to(home.root): path.read_text() for path in home.root.rglob("*.md")}
    return tables, {name: text.partition("UTC.")[2] if name.stem == "index" else text for name, text in files.items()}


def formed_whole(home, monkeypatch):
    """Return what a copy of the home publishes when every belief goes through one graph."""
    copy = Home(shutil.copytree(home.root, home.root.with_name("copy")))
    with monkeypatch.context() as patched:
        patched.setattr(formation, "decided_part", lambda inputs, _: inputs)
        republish(copy, reflection_tables)
    found = published(copy)
    shutil.rmtree(copy.root)
    return found


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return random_home(tmp_path_factory.mktemp("amending") / "home", 0)


@pytest.fixture
def home(built, tmp_path):
    return Home(shutil.copytree(built.root, tmp_path / "home"))


def check_a_sequence(home, seed, monkeypatch, compare_every):
    chance, made = random.Random(seed), 0
    monkeypatch.setattr(amending, "republish", None)
    count = len(random_decisions(home, chance))
    for kind in chance.sample(range(count), count):
        try:
            random_decisions(home, chance)[kind](PartialStore(home))
        except LumenError as refusal:
            assert "is saved" not in str(refusal)
            continue
        made += 1
        if made % compare_every == 0:
            assert published(home) == formed_whole(home, monkeypatch), kind
    assert published(home) == formed_whole(home, monkeypatch)
    return made


def test_decisions_of_every_kind_give_what_forming_everything_gives(home, monkeypatch):
    assert check_a_sequence(home, 1, monkeypatch, compare_every=5) >= 15


def test_a_part_finds_by_words_and_reports_what_the_whole_would(home):
    whole = HomeStore(home, clock=lambda: day(400))
    before = whole.graph
    successor = next(node.latest.superseded_by for node in before.beliefs.values() if node.latest.superseded_by)
    part = PartialStore(home, clock=lambda: day(400))
    with pytest.raises(LumenError) as by_part:
        id_for(part, "lives in")
    with pytest.raises(LumenError) as by_whole:
        id_for(whole, "lives in")
    assert str(by_part.value).split(":")[0] == str(by_whole.value).split(":")[0]

    shifts = part.dispute(successor).shifts
    whole.refresh()
    assert len(shifts) > 1 and set(shifts) == set(whole.diff(before, whole.graph))
    assert len(part.graph.beliefs) < len(whole.graph.beliefs)


def test_the_next_decision_publishes_what_an_interrupted_one_did_not(home, monkeypatch):
    def killed(*_):
        raise KeyboardInterrupt

    first, second, third = (item.id for item in HomeStore(home).beliefs()[:3])
    for belief, step in ((first, "check_store"), (second, "export_again")):
        before = home.database.read_bytes()
        with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
            patched.setattr(amending, step, killed)
            PartialStore(home).dispute(belief)
        assert (home.database.read_bytes() == before) == (step == "check_store")
    PartialStore(home).confirm(third)
    assert published(home) == formed_whole(home, monkeypatch)


def test_a_correction_reads_only_the_beliefs_of_the_pages_that_it_changes(home, monkeypatch):
    read, shown_entries = [], amending.shown_entries
    monkeypatch.setattr(amending, "shown_entries", lambda rows: read.append(len(rows.beliefs)) or shown_entries(rows))
    beliefs = HomeStore(home).beliefs()
    PartialStore(home).assert_record("note", "Seen.")
    assert read[0] == 0 and 0 < read[1] < len(beliefs)


def test_a_store_without_placements_is_formed_whole_by_the_next_decision(home, monkeypatch):
    with duckdb.connect(home.database) as db:
        db.execute("DROP TABLE internal.placements")
    PartialStore(home).dispute(HomeStore(home).beliefs()[0].id)
    assert published(home) == formed_whole(home, monkeypatch)


def test_a_change_of_settings_shows_with_the_next_decision(home, monkeypatch):
    home.edit_settings(lambda document: document.update(timezone="Pacific/Kiritimati"))
    outcome = PartialStore(home).assert_record("note", "Seen.")
    assert "timeline.md" in outcome.pages
    assert published(home) == formed_whole(home, monkeypatch)
