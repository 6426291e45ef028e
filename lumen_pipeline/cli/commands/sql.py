"""`lumen sql`."""

import math
import re
import sys
from collections.abc import Sequence
from datetime import date, time
from decimal import Decimal
from typing import Annotated, Any

import typer

from lumen_pipeline.cli.options import HomeOption, JsonOption
from lumen_pipeline.cli.output import print_json
from lumen_pipeline.core.progress import working
from lumen_pipeline.core.text import INVISIBLE, counted
from lumen_pipeline.query.marking import CONTROLS
from lumen_pipeline.store.home import Home

app = typer.Typer()

TSV_ESCAPES = str.maketrans({"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"})
# A spreadsheet evaluates a cell that begins so, also in quotes, after spaces, or with a full-width sign.
FORMULA = re.compile(r"""[\s"]*[-+=@\uff0d\uff0b\uff1d\uff20]""")
NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")
# DuckDB gives these the same Python values as Arrow does.
PLAIN_TYPES = {"varchar", "boolean", "integer", "bigint", "hugeint", "float", "double", "date", "timestamp"}


@app.command()
def sql(
    query: Annotated[str, typer.Argument(help="A DuckDB query. Try: SHOW TABLES", show_default=False)],
    root: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Query the store with read-only SQL."""
    columns, rows = _run_query(Home.locate(root), query)
    if as_json:
        print_json([_jsonable(row) for row in rows])
    elif sys.stdout.isatty():
        _print_table(columns, rows)
    else:
        for cells in (columns, *(row.values() for row in rows)):
            print("\t".join(map(_tsv_cell, cells)))


def _run_query(home: Home, query: str) -> tuple[list[str], Sequence[dict[str, Any]]]:
    """Return the columns and rows. Arrow is used only where the types need it, as it is slow to import."""
    from lumen_pipeline.query.result import Result, unique_names
    from lumen_pipeline.store.connection import opened, select

    with working("Querying"), opened(home) as db:
        found = select(db, query)
        columns = unique_names(found.columns)
        if {column.id for column in found.types} <= PLAIN_TYPES:
            return columns, [dict(zip(columns, cells, strict=True)) for cells in found.fetchall()]
        return columns, Result(found.to_arrow_table(), dict)


def _tsv_cell(cell: object) -> str:
    """Return the cell with control characters as escapes, and an apostrophe before a would-be formula."""
    text = "" if cell is None else str(cell).translate(TSV_ESCAPES)
    text = INVISIBLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
    return f"'{text}" if isinstance(cell, str) and FORMULA.match(text) and not NUMBER.fullmatch(text) else text


def _jsonable(value: Any) -> Any:
    match value:
        case dict():
            return {name: _jsonable(cell) for name, cell in value.items()}
        case list() | tuple():
            return [_jsonable(cell) for cell in value]
        case float() | Decimal():
            return float(value) if math.isfinite(value) else None
        case date() | time():
            return value.isoformat()
        case None | int() | str():
            return value
        case _:
            return str(value)


def _print_table(columns: list[str], rows: Sequence[dict[str, Any]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, caption=counted(len(rows), "row"))
    for name in columns:
        numeric = any(type(row[name]) in (int, float, Decimal) for row in rows)
        table.add_column(Text(_table_cell(name)), overflow="fold", justify="right" if numeric else "left")
    for row in rows:
        table.add_row(*(Text(_table_cell(cell), style="dim" if cell is None else "") for cell in row.values()))
    Console().print(table)


def _table_cell(cell: object) -> str:
    if cell is None:
        return "NULL"
    if isinstance(cell, float) and abs(cell) >= 0.001:
        cell = round(cell, 4)
    return CONTROLS.sub("\N{REPLACEMENT CHARACTER}", str(cell).replace("\r\n", "\n"))
