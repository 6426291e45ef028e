from datetime import datetime

import pytest

from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.journal import Journal

AT = datetime(2026, 3, 1, 9, 30)


@pytest.fixture
def journal(tmp_path):
    return Journal(Home(tmp_path / "home"))


def test_entries_come_back_in_order_and_by_area(journal):
    written = [journal.append(kind, {"text": "é\n\u2028"}, AT) for kind in ("topic.rename", "belief.retract") * 2]
    assert journal.entries() == written
    assert journal.entries("topic") == written[::2]
    assert len({entry.entry_id for entry in written}) == 4


def test_an_undone_entry_no_longer_counts(journal):
    journal.append("topic.rename", {}, AT)
    before = journal.fingerprint()
    journal.undo(journal.append("topic.merge", {}, AT), AT)
    assert journal.fingerprint() == before


def test_a_torn_last_line_is_ignored_and_then_replaced(journal):
    first = journal.append("topic.rename", {}, AT)
    with journal.path.open("a") as file:
        file.write('{"entry_id": "ab')
    assert journal.entries() == [first]
    second = journal.append("topic.merge", {}, AT)
    assert journal.entries() == [first, second]


def test_a_damaged_line_is_named(journal):
    journal.append("topic.rename", {}, AT)
    journal.path.write_text("[]\n" + journal.path.read_text())
    with pytest.raises(LumenError, match=r"entries\.jsonl: line 1 is damaged"):
        journal.entries()
