"""Each failure that the manual lists names tests, and those tests exist."""

import ast
import re
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
FAILURES = (TESTS.parent / "docs" / "failures.md").read_text().split("\n**")[1:]


@pytest.mark.parametrize("entry", FAILURES, ids=lambda entry: entry[:40])
def test_a_known_failure_names_tests_that_exist(entry):
    named = re.findall(r"^- `(.+)::(.+)`$", entry, re.MULTILINE)
    assert named
    for file, name in named:
        module = ast.parse((TESTS / file).read_text())
        assert name in [node.name for node in module.body if isinstance(node, ast.FunctionDef)], file
