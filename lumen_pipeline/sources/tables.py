"""The rows of a CSV or Parquet file as records, under the column names that the readers know."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from lumen_pipeline.sources import limits
from lumen_pipeline.sources.readers.fields import TIME_FIELDS, Record, with_time_fields
from lumen_pipeline.sources.readers.rows import SPEAKER_FIELDS, TEXT_FIELDS
from lumen_pipeline.sources.records import BadRecord, Skip, Unreadable
from lumen_pipeline.sources.timestamps import DateOrder

DELIMITERS = ",;\t|"
LINES_ABOVE_HEADER = 20
REREADINGS = 10
WORD_BREAK = re.compile(r"[\s_-]+|(?<=[a-z])(?=[A-Z])")
UNIT = re.compile(r"\(.{0,20}\)|[\ufeff*#]")


@dataclass(frozen=True, slots=True)
class Header:
    line: int
    delimiter: str
    names: list[str]
    order: DateOrder


def find_header(opening: str) -> Header | None:
    """The first line that names the columns of messages or summaries. A title may stand above it."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_CHARACTERS))
    lines = re.split(r"\r\n?|\n", opening)
    for number, line in enumerate(lines[:LINES_ABOVE_HEADER], 1):
        for delimiter in sorted(DELIMITERS, key=line.count, reverse=True):
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            names = _column_names(cells)
            # A line of prose may hold a comma and the word "summary".
            others = ("id", "conversation_id", "role", *SPEAKER_FIELDS, *TIME_FIELDS)
            if _holds_history(names) and (any(name in others for name in names) or line.strip() == "summary"):
                rows = csv.DictReader(lines[number:], names, delimiter=delimiter, skipinitialspace=True)
                return Header(number, delimiter, names, _order_of(rows))
    return None


def csv_records(stream: IO[str], header: Header) -> Iterator[tuple[str, object] | Skip]:
    again: deque[str] = deque()
    taken: list[str] = []

    def lines() -> Iterator[str]:
        while line := again.popleft() if again else stream.readline(limits.RECORD_CHARACTERS):
            taken.append(line)
            yield line

    for _ in range(header.line):
        stream.readline()
    number, repeated = header.line + 1, 0
    while True:
        taken.clear()
        # Where open quotes abound, a row gets one line, or reading again and again would be quadratic.
        source = islice(lines(), 1) if again and repeated > REREADINGS * (number + len(again)) else lines()
        try:
            cells = next(csv.reader(source, delimiter=header.delimiter, skipinitialspace=True, strict=True), None)
        except csv.Error:
            # An open quote swallows the rows after it, so those are read again.
            again.extendleft(reversed(taken[1:]))
            repeated += len(taken) - 1
            yield Skip(f"line {number}", "its quotation marks do not pair up")
            number += 1
            continue
        if cells is None:
            return
        if any(cell.strip() for cell in cells[len(header.names) :]):
            yield Skip(f"line {number}", "it has more cells than the header; put quotation marks around its text")
        elif any(map(str.strip, cells)) and not _repeats(cells, header):
            row = {name: _value(name, cell) for name, cell in zip(header.names, cells, strict=False)}
            yield _dated(f"line {number}", row, header.order)
        number += len(taken)


def parquet_records(file: IO[bytes]) -> Iterator[tuple[str, object] | Skip]:
    try:
        table = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        names = _column_names(table.schema_arrow.names)
        if not _holds_history(names) and {"messages", "conversations"}.isdisjoint(names):
            return
        rows = (row for batch in table.iter_batches(256) for row in batch.rename_columns(names).to_pylist())
        order = _order_of(opening := list(islice(rows, 256)))
        yield from (_dated(f"row {number}", row, order) for number, row in enumerate(chain(opening, rows), 1))
    except (pa.ArrowException, OSError, ValueError, OverflowError, KeyError):
        raise Unreadable("the Parquet file is damaged or incomplete") from None


def _order_of(rows: Iterable[Record]) -> DateOrder:
    named = ({name: cell for name, cell in row.items() if name} for row in rows)
    return DateOrder(text for row in named for text in _times(with_time_fields(row)).values())


def _dated(position: str, row: Record, order: DateOrder) -> tuple[str, object] | Skip:
    row = with_time_fields(row)
    try:
        return position, {**row, **{name: order.with_month_named(text) for name, text in _times(row).items()}}
    except BadRecord as error:
        return Skip(position, str(error))


def _times(row: Record) -> dict[str, str]:
    return {name: row[name] for name in (*TIME_FIELDS, "updated_at") if isinstance(row.get(name), str)}


def _value(name: str, cell: str) -> str:
    # A column of ids with a gap in it comes back from pandas as 7.0.
    return cell.removesuffix(".0") if name.endswith("id") and cell[:-2].isdigit() else cell


def _repeats(cells: Sequence[str], header: Header) -> bool:
    """Files that were joined keep their headers."""
    return all(len(cell) < 50 for cell in cells) and _column_names(cells) == header.names


def _column_names(cells: Sequence[str]) -> list[str]:
    """Text that has an id or a date and no speaker is a summary."""
    names = [WORD_BREAK.sub("_", UNIT.sub("", cell).strip()).lower() for cell in cells]
    if {"role", "summary", *SPEAKER_FIELDS}.isdisjoint(names) and not {"summary_id", *TIME_FIELDS}.isdisjoint(names):
        names = ["summary" if name in ("content", "text") else name for name in names]
    return ["id" if name == "summary_id" else name for name in names]


def _holds_history(names: Sequence[str]) -> bool:
    spoken = not {"role", *SPEAKER_FIELDS}.isdisjoint(names) and not {*TEXT_FIELDS}.isdisjoint(names)
    return spoken or "summary" in names
