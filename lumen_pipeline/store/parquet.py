"""Convert dataclass rows to and from Arrow tables and Parquet files."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import MISSING, fields
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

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


def to_arrow(row_type: type[Row], rows: Iterable[Row]) -> pa.Table:
    listed = list(rows)
    arrays = {}
    for column in columns_of(row_type):
        scalar = ARROW_TYPES[column.scalar]
        values = [getattr(row, column.name) for row in listed]
        arrays[column.name] = pa.array(values, pa.list_(scalar) if column.repeated else scalar)
    return pa.table(arrays)


def from_arrow(row_type: type[Row], table: pa.Table) -> list[Row]:
    """Return the table's rows. A missing column takes its field's default, so older files stay readable."""
    values = {}
    for column in columns_of(row_type):
        if column.name in table.column_names:
            cells = table[column.name].to_pylist()
            values[column.name] = [tuple(cell) for cell in cells] if column.repeated else cells
    return [row_type(**dict(zip(values, cells, strict=True))) for cells in zip(*values.values(), strict=True)]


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
    empty = to_arrow(row_type, [])
    if not path.exists():
        return empty
    table = read_table(path)
    for field in fields(row_type):
        if field.name not in table.column_names:
            if field.default is MISSING:
                raise LumenError(f"{path}: the column {field.name} is missing")
            table = table.append_column(field.name, pa.array([field.default] * len(table), empty[field.name].type))
    return table.select(empty.column_names).cast(empty.schema)


def read_rows(path: Path, row_type: type[Row]) -> list[Row]:
    """Return the file's rows, or none if it does not exist."""
    return from_arrow(row_type, read_table(path)) if path.exists() else []
