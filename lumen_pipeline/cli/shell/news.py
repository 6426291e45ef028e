"""How `lumen changes` and the list of decisions read."""

from collections.abc import Iterator
from datetime import tzinfo
from typing import Any

from lumen_pipeline.cli.shell.lines import LONGEST_RECORD, day_in, section, short
from lumen_pipeline.core.text import one_line, printable

Row = dict[str, Any]

MOST = 20  # in a section; `--json` has them all


def tell(changes: Row, zone: tzinfo) -> Iterator[str]:
    lines = [
        *section("Learned", (_dated(row, "valid_from", zone) for row in changes["learned"]), MOST),
        *section("Revised", (_revised(row, zone) for row in changes["revised"]), MOST),
        *section("Said again", (_dated(row, "last_confirmed_at", zone) for row in changes["confirmed"]), MOST),
        *section("Faded", (f"{row['former_band']} to {row['band']}  {_said(row)}" for row in changes["faded"]), MOST),
        *section(
            "New tensions", (f"{_said(t['earlier'])}  against  {_said(t['later'])}" for t in changes["tensions"]), MOST
        ),
        *section("Your decisions", (decision_line(row, zone) for row in changes["decisions"]), MOST),
    ]
    since = day_in(changes["since"], zone)
    yield f"Since {since}" if lines else f"Nothing has changed since {since}."
    yield from map(printable, lines)
    if not changes["learned"] and changes["last_learned_at"]:
        yield f"The newest belief dates from {day_in(changes['last_learned_at'], zone)}; --since reaches further back."


def decision_line(row: Row, zone: tzinfo) -> str:
    named = [one_line(each["text"] or short(each["id"]), LONGEST_RECORD) for each in row["targets"]]
    targets = " / ".join(named) if len(named) <= 2 else f"{named[0]} (and {len(named) - 1:,} more)"
    dormant = f"  (no effect: {row['dormant']})" if row.get("dormant") else ""
    return printable(f"{day_in(row['at'], zone)}  {row['decision_id'][:8]}  {row['verb']}  {targets}{dormant}")


def _said(row: Row) -> str:
    return f"{short(row['belief_id'])}  {row['statement']}"


def _dated(row: Row, column: str, zone: tzinfo) -> str:
    return f"{day_in(row[column], zone)}  {_said(row)}"


def _revised(row: Row, zone: tzinfo) -> str:
    return f"{_dated(row, 'valid_to', zone)}  →  {row['successor']}"
