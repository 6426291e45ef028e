"""An agent's note never corroborates the conversation that it came from."""

from dataclasses import replace

import pytest

from lumen_pipeline.beliefs.replay import attribute_retellings
from tests.beliefs.histories import History


def note(history, words, on, chat="note-a"):
    history.say(words, on, chat=chat, origin="summary", message_key=f"note-{on}")


def beliefs(history):
    claims = attribute_retellings(history.claims, history.groupings, history.verifications)
    return replace(history, claims=claims).replay(history.claims[0].said_at).beliefs


@pytest.mark.parametrize("chat", ["note-a", "c0"])
def test_a_note_changes_nothing_about_what_was_said(chat):
    history = History()
    history.say("Rows", 0)
    alone = beliefs(history)
    note(history, "Rows", 90, chat)
    assert beliefs(history) == alone


def test_notes_count_once_together_and_with_a_later_conversation():
    history = History()
    note(history, "Rows", 0)
    note(history, "Rows", 1, "note-b")
    assert [belief.witnesses for belief in beliefs(history)] == [1]
    history.say("Rows", 2)
    assert [(belief.witnesses, belief.origin) for belief in beliefs(history)] == [(1, "stated")]


def test_a_note_on_another_conversation_speaks_for_that_one():
    history = History()
    history.say("Rows", 0)
    note(history, "Rows", 5, "another")
    assert [belief.witnesses for belief in beliefs(history)] == [2]


def test_a_stale_note_brings_nothing_back():
    history = History()
    history.say("Denver", 10, against={"update": history.say("Boston", 0)})
    before = beliefs(history)
    note(history, "Boston", 20)
    assert beliefs(history) == before
