"""Read a row class as a list of documented columns."""

from dataclasses import dataclass
from datetime import datetime
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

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
