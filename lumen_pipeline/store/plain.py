"""Replace a few plain tables of the store, and leave the rest as it is."""

from collections.abc import Sequence

from lumen_pipeline.store.home import Home
from lumen_pipeline.store.parquet import to_arrow
from lumen_pipeline.store.publish import PlainTable, _describe_columns, _next_store


def publish_plain(home: Home, tables: Sequence[PlainTable]) -> None:
    if home.database.exists():
        with _next_store(home, from_current=True) as db:
            for table in tables:
                db.execute(f"DROP TABLE IF EXISTS {table.name}")
                db.from_arrow(to_arrow(table.row_type, table.rows)).create(table.name)
                meaning = str(table.row_type.__doc__).replace("'", "''")
                db.execute(f"COMMENT ON TABLE {table.name} IS 'A row is {meaning[0].lower()}{meaning[1:]}'")
            _describe_columns(db, {table.name: (table.row_type,) for table in tables})
