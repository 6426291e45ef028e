import shutil
import subprocess
import sys
from dataclasses import replace

import duckdb
import pytest

from lumen_pipeline.core.rows.beliefs import Alias, Contradiction, Support
from lumen_pipeline.core.rows.claims import VoiceSpan
from lumen_pipeline.errors import LumenError
from lumen_pipeline.query import Memory
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.publish import StoreContents, publish, track_belief_ids
from tests.beliefs.histories import History, day, moves

BELIEF = "belief_id subject statement origin state frame confidence entrenchment valid_from valid_to last_confirmed_at"
PUBLIC = {
    "messages": "message_key conversation_key conversation_id message_id source_id position role speaker said_at "
    "time_estimated text",
    "topics": "topic_id label",
    "topic_members": "topic_id summary_id conversation_key conversation_id similarity",
    "claims": "claim_id belief_id subject statement kind origin verdict message_key conversation_id message_id quote "
    "quote_start quote_end said_at",
    "beliefs": f"{BELIEF} superseded_by topic_id",
    "derivations": "belief_id source_id source_kind",
    "contradictions": "earlier_belief_id later_belief_id kind resolution",
    "syntheses": "topic_id version path markdown brief",
    "aliases": "old_id id",
    "store_info": "format_version as_of",
    "runs": "run_id trigger started_at ended_at outcome",
}
GOOD = moves().contents(day(200))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("Dana's home"))
    publish(home, GOOD, day(200))
    return home


@pytest.fixture(scope="module")
def db(home, tmp_path_factory):
    """A copy under another name, far from its home: the file must be self-contained."""
    with duckdb.connect(shutil.copy(home.database, tmp_path_factory.mktemp("away") / "copy.db"), read_only=True) as db:
        yield db


@pytest.mark.parametrize(("table", "columns"), PUBLIC.items())
def test_the_public_columns_exist(db, table, columns):
    assert set(columns.split()) <= set(db.table(table).columns)


def test_beliefs_as_of_has_the_columns_of_beliefs(db):
    assert db.sql("FROM beliefs_as_of(now())").description == db.table("beliefs").description


@pytest.mark.parametrize("catalogue", ["duckdb_tables()", "duckdb_columns()", "duckdb_functions()"])
def test_everything_is_described(db, catalogue):
    comments = db.sql(f"SELECT comment FROM {catalogue} WHERE database_name = 'copy' AND NOT internal").fetchall()
    assert comments and all(comment for (comment,) in comments)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT DISTINCT speaker FROM messages", [("Dana",)]),
        ("FROM store_info", [(1, day(200))]),
        ("SELECT verdict, message_id FROM claims WHERE belief_id IS NULL", [("unsupported", "m6")]),
        ("SELECT count(*) FROM derivations JOIN messages ON derivations.source_id = message_key", [(6,)]),
    ],
)
def test_what_publishing_derives(db, query, expected):
    assert db.sql(query).fetchall() == expected


@pytest.mark.parametrize(
    ("rule", "damage"),
    [
        ("message keys are unique", {"messages": [*GOOD.messages, GOOD.messages[0]]}),
        ("a claim has its message' fails for 1 \\(k0\\)", {"messages": GOOD.messages[1:]}),
        ("quote is in its message", {"claims": [replace(claim, quote_start=1) for claim in GOOD.claims]}),
        ("a voice lies in its message", {"voices": [VoiceSpan("m0", day(0), 0, 999, "own")]}),
        ("verified claims, and no others", {"verifications": []}),
        ("a belief has evidence", {"supports": []}),
        ("a belief has a history", {"history": []}),
        ("confidence is from 0 to 1", {"beliefs": [replace(b, confidence=float("nan")) for b in GOOD.beliefs]}),
        ("a successor exists", {"beliefs": [replace(b, superseded_by="gone") for b in GOOD.beliefs]}),
        ("joins two beliefs", {"contradictions": [Contradiction("gone", "too", "direct", "open")]}),
        ("a topic that is named exists", {"topics": []}),
    ],
)
def test_a_failed_check_leaves_the_last_good_store(home, rule, damage):
    before = home.database.read_bytes()
    with pytest.raises(LumenError, match=rule) as raised:
        publish(home, replace(GOOD, **damage), day(200))
    assert "Boston" not in str(raised.value)
    assert home.database.read_bytes() == before
    assert not (home.root / ".publishing").exists()


def test_publishing_while_another_process_and_this_one_hold_the_store(tmp_path):
    home = Home(tmp_path)
    publish(home, StoreContents(user="Dana"), day(0))
    hold = (
        "import duckdb, sys; db = duckdb.connect(sys.argv[1], read_only=True); print(flush=True); input();"
        "print(db.sql('SELECT count(*) FROM beliefs').fetchall()[0][0])"
    )
    command = [sys.executable, "-c", hold, home.database]
    memory = Memory(home)
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as reader,
        duckdb.connect(home.database, read_only=True),
    ):
        reader.stdout.readline()
        assert memory.beliefs() == []
        publish(home, GOOD, day(200))
        assert len(memory.beliefs(state=None)) == 5
        assert reader.communicate("\n")[0].strip() == "0"


def test_what_a_killed_build_left_is_removed(tmp_path):
    Home(tmp_path).create()
    (tmp_path / ".publishing").mkdir()
    (tmp_path / ".publishing" / "lumen.duckdb").write_text("half a file")
    publish(Home(tmp_path), GOOD, day(200))
    assert [path.name for path in tmp_path.rglob("*.duckdb*")] == ["lumen.duckdb"]


def test_ids_survive_backfills_and_the_loss_of_the_store(tmp_path):
    home, history, ids = Home(tmp_path), History(), []
    for on in (20, 10, 0):
        home.database.unlink(missing_ok=True)
        history.say("Tea", on)
        publish(home, history.contents(day(20)), day(20))
        ids.append(Memory(home).beliefs(state=None)[0].belief_id)
    assert len(set(ids)) == 3
    assert {Memory(home).belief(old).belief_id for old in ids} == {ids[-1]}


def test_an_id_follows_its_earliest_remaining_claim(tmp_path):
    def track(**holders):
        return track_belief_ids(Home(tmp_path), [Support(*pair) for pair in holders.items()])

    assert track(k1="b1", k2="b1", k3="b1") == []
    assert track(k2="b2", k3="b3") == [Alias("b1", "b2")]
    assert track(k1="b1", k3="b1") == [Alias("b3", "b1")]
    assert track() == []
