"""Each failure that the manual lists names tests, and those tests exist."""

import re
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
PAGE = (TESTS.parent / "docs" / "reference" / "failures.md").read_text(encoding="utf-8")
FAILURES = PAGE.split("|---|\n")[1].splitlines()
DEFINED = {
    name
    for file in TESTS.rglob("test_*.py")
    for name in re.findall(r"^def (test_\w+)", file.read_text(encoding="utf-8"), re.MULTILINE)
}


@pytest.mark.parametrize("row", FAILURES, ids=lambda row: row[2:40])
def test_a_known_failure_names_tests_that_exist(row):
    named = re.findall(r"`(test_\w+)`", row)
    assert named
    assert [name for name in named if name not in DEFINED] == []
