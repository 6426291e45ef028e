"""Convert dataclass rows to and from Arrow tables and Parquet files."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import MISSING, fields
from datetime import datetime
from itertools import repeat
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from lumen_pipeline.core.rows.columns import columns_of
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.atomic import replacing
from lumen_pipeline.store.layout import signature_of

Row = TypeVar("Row")

ARROW_TYPES = {
    str: pa.string(),
    bytes: pa.binary(),
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
    datetime: pa.timestamp("us"),
}


def schema_of(row_type: type) -> pa.Schema:
    types = ((column, ARROW_TYPES[column.scalar]) for column in columns_of(row_type))
    return pa.schema([(column.name, pa.list_(each) if column.repeated else each) for column, each in types])


def to_arrow(row_type: type[Row], rows: Iterable[Row], columns: Collection[str] | None = None) -> pa.Table:
    """Return the rows as a table, with the given columns or all."""
    listed = list(rows)
    wanted = (each for each in schema_of(row_type) if columns is None or each.name in columns)
    return pa.table({each.name: pa.array(list(map(attrgetter(each.name), listed)), each.type) for each in wanted})


def from_arrow(row_type: type[Row], table: pa.Table) -> list[Row]:
    """Return the table's rows. A missing column takes its field's default, so older files stay readable."""
    # A frozen dataclass sets its fields in just this way, but a column at a time is twice as fast as a row at a time.
    rows = [object.__new__(row_type) for _ in range(len(table))]
    for field in fields(row_type):  # type: ignore[arg-type]
        if field.name in table.column_names:
            cells: Iterable[Any] = to_list(table[field.name])
        elif field.default is MISSING and rows:
            raise TypeError(f"{row_type.__name__} needs the column {field.name}")
        else:
            cells = repeat(field.default)
        deque(map(object.__setattr__, rows, repeat(field.name), cells), maxlen=0)
    return rows


def to_list(column: pa.ChunkedArray) -> list[Any]:
    """Return a column's values as a row holds them."""
    if column.type == ARROW_TYPES[datetime]:
        # Arrow's `to_pylist` is ten times slower with times, and its `to_numpy` imports pandas.
        numbers = [number for chunk in column.chunks for number in chunk.view(pa.int64()).to_pylist()]
        return list(np.array(numbers, "datetime64[us]").tolist())
    cells: list[Any] = column.to_pylist()
    if column.type == ARROW_TYPES[str]:
        shared: dict[str, str] = {}  # keys, names and kinds repeat, and a run holds its rows to the end
        return list(map(shared.setdefault, cells, cells))
    return list(map(tuple, cells)) if pa.types.is_list(column.type) else cells


def among(column: str, values: Iterable[str]) -> pc.Expression:
    """Return a filter for the rows whose `column` has one of the values."""
    return pc.field(column).isin(pa.array(list(values), pa.string()))


def write_rows(path: Path, row_type: type[Row], rows: Iterable[Row]) -> None:
    write_table(path, to_arrow(row_type, rows))


def write_table(path: Path, table: pa.Table) -> None:
    """Replace the file atomically. A file under `parquet/` is signed, so that forgetting knows it as Lumen's."""
    if signature := signature_of(path):
        table = table.replace_schema_metadata({"written_by": signature})
    with replacing(path) as scratch:
        pq.write_table(table, scratch, compression="zstd", write_page_checksum=True)


def read_table(path: Path, columns: list[str] | None = None) -> pa.Table:
    with opened(path) as file:
        return file.read(columns)


@contextmanager
def opened(path: Path) -> Iterator[pq.ParquetFile]:
    """Open a Parquet file, verifying its checksums. Damage raises a `LumenError` that names the file."""
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            yield file
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        # Arrow reports a bad page as an OSError, but without the number that the system's own errors have.
        if getattr(error, "errno", None):
            raise
        cause = type(error).__name__
        raise LumenError(f"{path}: not a readable Parquet file ({cause}); the next `lumen run` mends it") from None


def read_as(path: Path, row_type: type[Any]) -> pa.Table:
    """Read a file as an Arrow table with the columns of `row_type`. For files too large for `read_rows`."""
    schema = schema_of(row_type)
    if not path.exists():
        return schema.empty_table()
    table = read_table(path)
    if table.schema == schema:
        return table.replace_schema_metadata()
    for field in fields(row_type):
        if field.name not in table.column_names:
            if field.default is MISSING:
                raise LumenError(f"{path}: the column {field.name} is missing")
            defaults = pa.array([field.default] * len(table), schema.field(field.name).type)
            table = table.append_column(field.name, defaults)
    return table.select(schema.names).cast(schema)


def read_rows(path: Path, row_type: type[Row]) -> list[Row]:
    """Return the file's rows, or none if it does not exist."""
    return from_arrow(row_type, read_table(path)) if path.exists() else []
