"""`lumen tune` on a history in which a game's characters were taken for the user."""

import json
import shutil
import zipfile
from dataclasses import replace

import pytest

from lumen_pipeline.belief_store import HomeStore
from lumen_pipeline.beliefs.changes import Change
from lumen_pipeline.core.rows.claims import Claim, Conflict, Verification
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.query import Memory
from lumen_pipeline.reflection.tick import open_tick
from lumen_pipeline.reflection.tuning.service import suggest_tuning
from lumen_pipeline.steps.context import RunContext
from lumen_pipeline.steps.tuning.corrections import HELD_BACK, Corrections, soften
from lumen_pipeline.steps.tuning.head import Hyperparameters
from lumen_pipeline.steps.tuning.versions import read_versions
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.tables import WHOLE, TableFiles
from tests.maintenance.forget.traces import traces
from tests.pipeline.histories import HISTORY, conversation
from tests.pipeline.running import backfill, column, lumen, metadata

ROLES = ("ranger", "wizard", "druid", "paladin")
GAMES = [
    conversation(role, f"2025-02-{day}T20:00", f"I am a level {day} elf {role}.") for day, role in enumerate(ROLES, 11)
]


def belief(home, conversation_id):
    return column(home, f"SELECT belief_id FROM claims WHERE conversation_id = '{conversation_id}'")[0]


def tune(home, *arguments):
    command = lumen("tune", *arguments, "--home", home.root, "--json")
    assert command.code == 0, command.err
    return json.loads(command.out)


def held_now(home):
    """The conversations whose claims verification holds back, and how many model results it had to compute."""
    result, files = backfill(home, only=["deduplicated_claims", "verified_claims"]), TableFiles(home)
    held = {row.claim_id for row in files.read("verified_claims", WHOLE, Verification) if row.reason == HELD_BACK}
    said = [claim.statement for claim in files.read("deduplicated_claims", WHOLE, Claim) if claim.claim_id in held]
    return {role for role in ROLES for text in said if role in text}, sum(metadata(result, "model_calls").values())


@pytest.fixture(scope="module")
def story(never_run):
    """A tuned home, and what was said on the way there."""
    home, said = never_run([*HISTORY, *GAMES]), {}
    backfill(home)
    store = HomeStore(home)
    store.dispute(belief(home, "ranger"))
    said["too few"] = lumen("tune", "--home", home.root).out
    store.dispute(belief(home, "wizard"))
    tick = open_tick(home, utc_now())
    suggest_tuning(tick)
    suggest_tuning(tick)
    said |= {"tick": tick.warnings, "dry": lumen("tune", "--dry-run", "--home", home.root).out}
    said |= {"before": tune(home, "list"), "adopted": tune(home)}
    backfill(home)
    return home, said


@pytest.fixture
def tuned(story, tmp_path):
    return Home(shutil.copytree(story[0].root, tmp_path / "tuned"))


def test_only_the_command_adopts_and_it_says_why(story):
    home, said = story
    assert "so 1 more" in said["too few"] and "Nothing was adopted" in said["too few"]
    assert len(said["tick"]) == 1 and "a better tuning exists" in said["tick"][0]
    assert "elf druid" in said["dry"] and "would be adopted" in said["dry"] and said["before"] == []
    assert said["adopted"]["adopted"] and said["adopted"]["heads"]["clashes"]["needed"] == 2
    assert list(Memory(home).sql("SELECT version, head, in_use, held_back_right FROM tunings")) == [
        {"version": 1, "head": "claims", "in_use": True, "held_back_right": 2}
    ]
    assert tune(home)["heads"]["claims"]["outcome"] == "no_better"


def test_the_like_of_a_mistake_is_held_back_in_plain_sight_and_no_model_is_paid_again(story, tuned, original):
    rows = Memory(tuned).sql(f"SELECT conversation_id, verdict, belief_id FROM claims WHERE reason = '{HELD_BACK}'")
    assert {tuple(row.values()) for row in rows} == {("druid", "unsupported", None), ("paladin", "unsupported", None)}
    assert HomeStore(tuned).dormant == {}
    believed = "SELECT statement FROM beliefs WHERE state <> 'disputed' ORDER BY 1"
    assert column(tuned, believed) == column(original, believed)
    assert held_now(tuned) == ({"druid", "paladin"}, 0)


def test_a_claim_that_the_user_keeps_is_believed(tuned):
    (druid,) = [row for row in tune(tuned, "held") if "druid" in row["statement"]]
    assert lumen("tune", "keep", "", "--home", tuned.root).code == 1
    tune(tuned, "keep", druid["claim_id"][:8])
    backfill(tuned)
    assert column(tuned, "SELECT confidence > 0.9 FROM beliefs WHERE statement LIKE '%druid%'") == [True]
    assert HomeStore(tuned).dormant == {}


def test_a_rollback_brings_the_claims_back(tuned):
    assert tune(tuned, "rollback") == {"in_use": 0}
    assert column(tuned, "SELECT in_use FROM tunings") == [False]
    assert held_now(tuned) == (set(), 0)
    assert lumen("tune", "rollback", "--home", tuned.root).code == 1


def test_a_forgotten_mistake_teaches_nothing(tuned):
    assert lumen("forget", "--conversation", "wizard", "--yes", "--home", tuned.root).code == 0
    assert tune(tuned, "held") == []
    assert traces(tuned.root, "wizard") <= {"history.jsonl"}


def test_a_backup_holds_the_tunings(story, tmp_path):
    assert lumen("backup", tmp_path / "backup.zip", "--home", story[0].root).code == 0
    assert "history/tunings.json" in zipfile.ZipFile(tmp_path / "backup.zip").namelist()


def test_a_clash_like_those_that_were_ruled_false_retires_nothing(story):
    """The clashes are given, since the pair model would be right not to see them."""
    home, _ = story
    store, build = HomeStore(home), RunContext(home)
    claims = build.files.read("deduplicated_claims", WHOLE, Claim)
    named = {word: next(c for c in claims if word in c.statement) for word in (*ROLES, "violin", "Boston", "Denver")}
    conflicts = [Conflict(named["violin"].claim_id, named[role].claim_id, "update", 0.99) for role in ROLES[:3]]
    conflicts.append(Conflict(named["Boston"].claim_id, named["Denver"].claim_id, "update", 0.99))
    violin = next(key for key, found in store.claims_of.items() if "violin" in found[0].statement)
    rulings = [store.draft("review", [Change("reconcile", violin, other=belief(home, role))]) for role in ROLES[:2]]
    fit = (
        read_versions(home)
        .fits["claims"]
        .model_copy(update={"knobs": Hyperparameters(strength=0.5), "until": utc_now()})
    )
    softened = soften(fit, Corrections(rulings, claims, [], []), claims, conflicts, build.models)
    assert softened == [*conflicts[:2], replace(conflicts[2], kind="nuance"), conflicts[3]]
