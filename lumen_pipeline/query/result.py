"""The rows of an answer, as Python objects, Arrow or pandas."""

from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, overload

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa


Row = TypeVar("Row")


DAYS_PER_MONTH = 30  # DuckDB's own rule for intervals


class Result(Sequence[Row]):
    """A sequence of rows. It holds no connection, so it stays as it is when a new store is published."""

    def __init__(self, table: "pa.Table", make_row: Callable[..., Row]) -> None:
        self._table = table.rename_columns(unique_names(table.column_names))
        self._make_row = make_row

    @property
    def columns(self) -> list[str]:
        return list(self._table.column_names)

    def to_arrow(self) -> "pa.Table":
        return self._table

    def to_pandas(self) -> "pd.DataFrame":
        return self._table.to_pandas()

    def __len__(self) -> int:
        return len(self._table)

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        return self._rows[index]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Result | list) and self._rows == list(other)

    def __repr__(self) -> str:
        return f"Result({self._rows!r})"

    @cached_property
    def _rows(self) -> list[Row]:
        names, columns = self.columns, map(_cells, self._table.columns)
        return [self._make_row(**dict(zip(names, cells, strict=True))) for cells in zip(*columns, strict=True)]


def unique_names(columns: Iterable[str]) -> list[str]:
    """Number the repeats of a column name, which would overwrite each other in a row."""
    names: list[str] = []
    for name in columns:
        unique, number = name, 0
        while unique in names:
            number += 1
            unique = f"{name}_{number}"
        names.append(unique)
    return names


def _cells(column: "pa.ChunkedArray") -> list[Any]:
    """Undo two accidents of Arrow: DuckDB's sums of integers arrive as decimals, and intervals as triples."""
    cells: list[Any] = column.to_pylist()
    is_odd = any(issubclass(kind, Decimal | tuple) for kind in set(map(type, cells)))
    return list(map(_value, cells)) if is_odd else cells


def _value(cell: Any) -> Any:
    if isinstance(cell, Decimal) and cell.as_tuple().exponent == 0:
        return int(cell)
    if isinstance(cell, tuple):  # a struct is a dict, and a list or a map is a list
        months, days, nanoseconds = cell
        return timedelta(days=months * DAYS_PER_MONTH + days, microseconds=nanoseconds // 1000)
    return cell
