import sys

import pytest

from lumen_pipeline.errors import LumenError
from lumen_pipeline.mcp.sandbox import Limits, run_sql


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELECT 1; DELETE FROM messages", "read-only"),
        ("COPY messages TO '{folder}/copy.csv'", "read-only"),
        ("FROM read_text('{folder}/lumen.toml')", "disabled"),
        ("FROM enable_logging(storage = 'file', storage_path = '{folder}/log')", "locked"),
        ("SELECT repeat('x', 100000)", "first row alone"),
    ],
)
def test_it_cannot_write_or_read_files(own, query, cause):
    files = {path: path.stat().st_mtime_ns for path in own.home.root.rglob("*")}
    with pytest.raises(LumenError, match=cause):
        run_sql(own.home, query.format(folder=own.home.root), Limits())
    assert {path: path.stat().st_mtime_ns for path in own.home.root.rglob("*")} == files


def test_it_is_stopped_on_time(memory):
    with pytest.raises(LumenError, match="after 1 seconds"):
        run_sql(memory.home, "SELECT sum(hash(range)) FROM range(1000000000000)", Limits(seconds=1))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_memory_is_capped_where_duckdbs_own_limit_is_not(memory):
    with pytest.raises(LumenError, match=r"(?i)memory|alloc"):
        run_sql(memory.home, "SELECT length(repeat('x', 1500000000))", Limits())


def test_a_long_result_is_cut_and_says_so(memory):
    answer = run_sql(memory.home, "FROM range(1000000000000)", Limits(rows=2))
    assert answer == {"columns": ["range"], "rows": [[0], [1]], "truncated": True}
