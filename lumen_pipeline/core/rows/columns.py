"""Read a row class as a list of documented columns, and copy a row with some of them changed."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from datetime import datetime
from functools import cache
from operator import attrgetter
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

Row = TypeVar("Row")

SQL_TYPES: dict[type, str] = {
    str: "VARCHAR",
    int: "BIGINT",
    float: "DOUBLE",
    bool: "BOOLEAN",
    datetime: "TIMESTAMP",
    bytes: "BLOB",
}


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    description: str
    scalar: type
    repeated: bool
    nullable: bool
    choices: tuple[str, ...]

    @property
    def sql_type(self) -> str:
        return SQL_TYPES[self.scalar] + ("[]" if self.repeated else "")


def columns_of(row_type: type) -> tuple[Column, ...]:
    return _columns_of(row_type)  # the cache's own signature, for mypy, takes no generic class


@cache
def _columns_of(row_type: type) -> tuple[Column, ...]:
    return tuple(_column(name, hint) for name, hint in get_type_hints(row_type, include_extras=True).items())


def replaced(row: Row, **changes: object) -> Row:
    """Do what `dataclasses.replace` does, in less time. It is for work on every row of a table."""
    row_type: Any = type(row)
    names, values = _layout(row_type)
    copy: Row = row_type(**dict(zip(names, values(row), strict=True), **changes))
    return copy


def values_of(row: object) -> tuple[object, ...]:
    """Return the values of a row's fields, without the copying that `dataclasses.astuple` does."""
    row_type: Any = type(row)
    return _layout(row_type)[1](row)


@cache
def _layout(row_type: Any) -> tuple[list[str], Callable[[object], tuple[object, ...]]]:
    names = [field.name for field in fields(row_type)]
    return names, attrgetter(*names)


def _column(name: str, hint: Any) -> Column:
    kind, description = get_args(hint)
    nullable = get_origin(kind) in (Union, UnionType)
    if nullable:
        (kind,) = (option for option in get_args(kind) if option is not NoneType)
    repeated = get_origin(kind) is tuple
    if repeated:
        kind = get_args(kind)[0]
    choices = get_args(kind) if get_origin(kind) is Literal else ()
    return Column(name, description, str if choices else kind, repeated, nullable, choices)
