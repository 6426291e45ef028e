"""Read the index's parts from the published store."""

from lumen_pipeline.query.connection import fetch
from lumen_pipeline.store.home import Home


def read_parts(home: Home) -> dict[str, bytes]:
    """There are none without a store, or in one from before there was an index."""
    if not home.database.is_file() or not fetch(home, "FROM duckdb_tables() WHERE schema_name = 'search'").num_rows:
        return {}
    return {row["name"]: row["data"] for row in fetch(home, "FROM search.parts").to_pylist()}
