"""Rows to and from Arrow."""

from dataclasses import replace
from datetime import datetime

import pyarrow as pa
import pytest

from lumen_pipeline.core.rows.columns import replaced
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.store.parquet import from_arrow, read_rows, to_arrow, write_rows

PLAIN = Message("m", "k", "c", "1", "s", 0, "user", None, datetime(1969, 12, 31, 23, 59, 59, 999_999), False, "Hi 🥜")
FULL = replace(PLAIN, said_at=datetime.min, version_at=datetime.max, covers=("a", "b"), utc_offset=-330, title="T")


def test_rows_come_back_as_they_were(tmp_path):
    write_rows(tmp_path / "rows.parquet", Message, [PLAIN, FULL])
    assert repr(read_rows(tmp_path / "rows.parquet", Message)) == repr([PLAIN, FULL])


def test_a_table_may_come_in_pieces():
    table = to_arrow(Message, [PLAIN, FULL])
    assert from_arrow(Message, pa.concat_tables([table.slice(1), table.slice(0, 0), table])) == [FULL, PLAIN, FULL]


def test_a_missing_column_takes_its_default_and_is_refused_without_one():
    table = to_arrow(Message, [FULL])
    assert from_arrow(Message, table.drop_columns(["covers", "title"])) == [replace(FULL, covers=(), title=None)]
    with pytest.raises(TypeError, match="text"):
        from_arrow(Message, table.drop_columns("text"))


def test_a_changed_copy_keeps_the_other_columns():
    assert replaced(FULL, text="Bye", project="p") == replace(FULL, text="Bye", project="p")
