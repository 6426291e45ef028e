"""Importing the database of Epistemic Memory."""

from dataclasses import replace
from datetime import datetime

import pytest

from lumen_pipeline.claims.passages import locate_quote
from lumen_pipeline.claims.stage import with_imported
from lumen_pipeline.core.rows.imported import ImportedClaim, ImportedContradiction, ImportedTopic
from lumen_pipeline.errors import LumenError
from lumen_pipeline.sources.readers.epistemic import read_epistemic
from lumen_pipeline.steps.imported import check_imported, keep_import
from lumen_pipeline.store.evidence import Evidence
from lumen_pipeline.store.evidence.imported import KINDS, ImportedRepository
from lumen_pipeline.store.home import Home
from lumen_pipeline.topics.decisions import read_decisions, undo_decision
from tests.sources.epistemic_db import CLAIMS, DETECTED, add_summaries, write_epistemic

NOW = datetime(2026, 4, 1)


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")


@pytest.fixture
def database(tmp_path):
    return write_epistemic(tmp_path / "epistemic.db")


def bring(home, path):
    return keep_import(home, read_epistemic(path), NOW)


def statuses(home):
    return [claim.status for claim in sorted(check_imported(home)[0], key=lambda claim: claim.original_id)]


def files(home):
    return {path: path.read_bytes() for path in home.root.rglob("*") if path.is_file()}


def test_importing_twice_changes_nothing_and_the_source_is_only_read(home, database):
    original = database.read_bytes()
    assert bring(home, database) == 3 + 4 + 6 + 6 + 1
    undo_decision(home, None, NOW)
    before = files(home)
    assert bring(home, database.rename(database.with_name("moved.db"))) == 0
    assert files(home) == before
    assert database.with_name("moved.db").read_bytes() == original


def test_topics_become_seeds(home, database):
    bring(home, database)
    seeds = {seed.label: seed.imported for seed in read_decisions(home)}
    assert seeds == {"Home & health": ["sum_gone", "sum_home"], "": ["sum_cello"], "Sailing": ["sum_boat"]}


def test_a_claim_is_grounded_when_its_summary_arrives(home, database):
    empty = ImportedRepository(home).fingerprint()
    bring(home, database)
    assert ImportedRepository(home).fingerprint() != empty
    assert statuses(home) == ["summary_missing"] * 5 + ["no_source"]
    add_summaries(home)
    assert statuses(home) == ["pending"] * 3 + ["summary_missing", "excerpt_not_found", "no_source"]
    (claim,) = with_imported(home, Evidence(home).read("2025-02", NOW), [], home.settings().user)
    assert (claim.quote, claim.origin, claim.said_at) == ("The user plays the cello", "summary", datetime(2025, 2, 10))


def test_subject_and_frame_come_from_lumens_own_reading(home, database):
    bring(home, database)
    add_summaries(home)
    (plain,) = with_imported(home, Evidence(home).read("2025-02", NOW), [], home.settings().user)
    own = replace(plain, claim_id="own", subject="Quartet", frame="preference")
    assert set(with_imported(home, Evidence(home).read("2025-02", NOW), [own], home.settings().user)) == {
        own,
        replace(own, claim_id=plain.claim_id),
    }


def test_versions_and_databases_merge_in_any_order(tmp_path, database):
    change = "UPDATE topics SET label = 'Music', updated_at = '2026-03-01T00:00:00.000Z' WHERE id = 2;"
    earlier = write_epistemic(tmp_path / "earlier.db", "DELETE FROM claims WHERE id = 6;")
    later = write_epistemic(tmp_path / "later.db", DETECTED + change)
    other = write_epistemic(tmp_path / "other.db", at="2025-06-01T00:00:00.000Z")
    homes = Home(tmp_path / "one"), Home(tmp_path / "two")
    for home, order in zip(homes, ([earlier, later, other], [other, later, earlier]), strict=True):
        for path in order:
            bring(home, path)
    one, two = ({kind: ImportedRepository(home).read(kind) for kind in KINDS} for home in homes)
    assert one == two
    assert len(one[ImportedClaim]) == 12 and "Music" in {topic.label for topic in one[ImportedTopic]}
    assert {pair.original_type for pair in one[ImportedContradiction]} == {"temporal_evolution"}
    first, second = ({seed.topic_id: seed for seed in read_decisions(home)} for home in homes)
    assert first == second


def test_secrets_are_removed(home, tmp_path):
    secret = "Zq7-marmot-91xv"
    claims = CLAIMS | {2: (f"The user logs in with {secret}.", "active", {"sum_home": f"password: {secret}"})}
    script = f"""{DETECTED} UPDATE claim_contradictions SET explanation = 'Now {secret}.';
        UPDATE topics SET label = 'password={secret}' WHERE id = 1;"""
    bring(home, write_epistemic(tmp_path / "secret.db", script, claims))
    kept = str([read_decisions(home), *(ImportedRepository(home).read(kind) for kind in KINDS)])
    assert "logs in with [secret removed]" in kept and secret not in kept


def test_a_bad_row_is_listed_and_the_rest_loads(tmp_path):
    script = "UPDATE claims SET text = x'00ff' WHERE id = 4; UPDATE claims SET first_seen = 'soon', topic_id = 99;"
    found = read_epistemic(write_epistemic(tmp_path / "bad.db", script))
    assert len(found.rows[ImportedClaim]) == 5
    assert found.skipped == [
        "claims, id 4: it has no text",
        "claim_sources, id 5: its claim_id names no row that could be read",
    ]


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("DROP TABLE topics", "not an epistemic.db"),
        ("ALTER TABLE claim_sources DROP excerpt", "lacks the column excerpt"),
        ("UPDATE schema_meta SET value = '3'", "schema version 3"),
        ("DELETE FROM topics; DELETE FROM claims", "no topic or claim"),
    ],
)
def test_another_database_is_a_plain_error(tmp_path, script, reason):
    with pytest.raises(LumenError, match=f"odd.db: .*{reason}"):
        read_epistemic(write_epistemic(tmp_path / "odd.db", script))


@pytest.mark.parametrize(("name", "reason"), [("none.db", "no such file"), ("", "folder"), ("a.txt", "cannot be read")])
def test_what_is_no_database_is_a_plain_error(tmp_path, name, reason):
    (tmp_path / "a.txt").write_text("Not a database. " * 20)
    with pytest.raises(LumenError, match=reason):
        read_epistemic(tmp_path / name)


@pytest.mark.parametrize(
    ("excerpt", "quote"),
    [
        ('"Long, slow bows"', "long,\nslow bows"),
        ("bows”.", "bows”."),
        ("low bow", None),
        ("Use bows", None),
        ("", None),
    ],
)
def test_an_excerpt_is_found_by_its_whole_words(excerpt, quote):
    text = "Use “long,\nslow bows”."
    span = locate_quote(excerpt, text)
    assert (span and text[slice(*span)]) == quote
