"""Voices are stored by a run, whoever extracts the claims."""

import pytest

from tests.models.llm.asking import configure
from tests.pipeline.histories import conversation, write_source
from tests.pipeline.running import column, lumen

MATERIAL = """SELECT substring(text, start + 1, "end" - start) FROM voices JOIN messages USING (message_key)
    WHERE voice = 'material' ORDER BY ALL"""
HISTORY = [
    conversation("post", "2025-01-06T09:00", "🙂 I live in Lisbon.\n> I have ADHD"),
    conversation("mail", "2025-02-10T09:00", "> I hate Jira"),
]


@pytest.mark.parametrize("backend", ["none", "anthropic"])
def test_a_run_publishes_voices_and_a_forget_takes_them(home, provider, backend):
    configure(home, provider, backend=backend)
    command = lumen("run", write_source(home, HISTORY), "--home", home.root, "--user", "Dana")
    assert command.code == 0, command.err
    assert column(home, MATERIAL) == ["> I hate Jira", "> I have ADHD"]
    assert "ADHD" not in lumen("ask", "Do I have ADHD?", "--llm", "none", "--home", home.root).out

    command = lumen("forget", "--conversation", "post", "--yes", "--home", home.root)
    assert command.code == 0, command.err
    assert column(home, MATERIAL) == ["> I hate Jira"]
