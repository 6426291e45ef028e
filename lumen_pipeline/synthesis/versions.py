"""Every version that a page has had."""

from collections.abc import Sequence
from pathlib import Path

from lumen_pipeline.core.rows.pages import Synthesis
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.parquet import read_rows, write_rows


def read_versions(home: Home, topic_id: str) -> list[Synthesis]:
    """Oldest first."""
    return read_rows(versions_file(home, topic_id), Synthesis)


def record_versions(home: Home, topic_id: str, versions: Sequence[Synthesis]) -> None:
    recorded = read_versions(home, topic_id)
    merged = {row.version: row for row in (*recorded, *versions)}
    rows = [merged[version] for version in sorted(merged)]
    if rows != recorded:
        write_rows(versions_file(home, topic_id), Synthesis, rows)


def versions_file(home: Home, topic_id: str) -> Path:
    return home.history / "pages" / f"{topic_id}.parquet"
