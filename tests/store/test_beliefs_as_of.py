from dataclasses import asdict
from datetime import timedelta

import duckdb
import pytest
from hypothesis import given, settings

from lumen_pipeline.store.home import Home
from lumen_pipeline.store.publish import publish
from tests.beliefs.histories import day, moves
from tests.beliefs.strategies import histories


@settings(max_examples=8, deadline=None, derandomize=True, database=None)
@given(history=histories())
def test_the_macro_equals_a_replay_of_what_was_said_by_then(tmp_path_factory, history):
    home = Home(tmp_path_factory.mktemp("home"))
    publish(home, history.contents(day(20)), day(20))
    moments = {claim.said_at - timedelta(microseconds=early) for claim in history.claims for early in (0, 1)}
    with duckdb.connect(home.database, read_only=True) as db:
        for moment in [*moments, day(90)]:
            rows = db.sql(f"FROM beliefs_as_of('{moment}') ORDER BY belief_id").to_arrow_table().to_pylist()
            replayed = sorted(history.replay(moment, said_by=moment).beliefs, key=lambda belief: belief.belief_id)
            assert rows == [asdict(b) | {"confidence": pytest.approx(b.confidence, abs=1e-12)} for b in replayed]


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("home"))
    publish(home, moves().contents(day(200)), day(200))
    with duckdb.connect(home.database, read_only=True) as db:
        db.execute("SET TimeZone = 'Asia/Tokyo'")
        yield db


@pytest.mark.parametrize(
    ("moment", "known"),
    [
        ("'2025-12-31'", False),
        ("'2026-01-01'", True),
        ("DATE '2026-01-01'", True),
        ("TIMESTAMP '2026-01-01'", False),
        ("'2026-01-01 12:00:00'", True),
        ("'2026-01-01T12:00:00Z'", True),
        ("'2026-01-01T13:00:00+02:00'", False),
        ("'2026-01-01T08:00:00-05:00'", True),
        ("TIMESTAMPTZ '2026-01-01 11:59:00+00'", False),
        ("(SELECT as_of FROM store_info)", True),
    ],
)
def test_times_are_utc_and_a_bare_date_is_the_end_of_its_day(db, moment, known):
    """The first claim was said on 2026-01-01 at noon UTC."""
    assert bool(db.sql(f"FROM beliefs_as_of({moment})").fetchall()) is known
