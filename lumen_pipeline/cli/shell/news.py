"""How `lumen changes` and the list of decisions read."""

from collections.abc import Iterator
from typing import Any

from lumen_pipeline.cli.shell.lines import LONGEST_RECORD, section, short
from lumen_pipeline.text import one_line, printable

Row = dict[str, Any]

MOST = 20  # in a section; `--json` has them all


def tell(changes: Row) -> Iterator[str]:
    lines = [
        *section("Learned", (f"{row['valid_from'][:10]}  {_said(row)}" for row in changes["learned"]), MOST),
        *section("Revised", map(_revised, changes["revised"]), MOST),
        *section("Said again", (f"{r['last_confirmed_at'][:10]}  {_said(r)}" for r in changes["confirmed"]), MOST),
        *section("Faded", (f"{row['former_band']} to {row['band']}  {_said(row)}" for row in changes["faded"]), MOST),
        *section(
            "New tensions", (f"{_said(t['earlier'])}  against  {_said(t['later'])}" for t in changes["tensions"]), MOST
        ),
        *section("Your decisions", map(decision_line, changes["decisions"]), MOST),
    ]
    yield f"Since {changes['since'][:10]}" if lines else f"Nothing has changed since {changes['since'][:10]}."
    yield from map(printable, lines)
    if not changes["learned"] and changes["last_learned_at"]:
        yield f"The newest belief dates from {changes['last_learned_at'][:10]}; --since reaches further back."


def decision_line(row: Row) -> str:
    named = [one_line(each["text"] or short(each["id"]), LONGEST_RECORD) for each in row["targets"]]
    targets = " / ".join(named) if len(named) <= 2 else f"{named[0]} (and {len(named) - 1:,} more)"
    dormant = f"  (no effect: {row['dormant']})" if row.get("dormant") else ""
    return printable(f"{row['at'][:10]}  {row['decision_id'][:8]}  {row['verb']}  {targets}{dormant}")


def _said(row: Row) -> str:
    return f"{short(row['belief_id'])}  {row['statement']}"


def _revised(row: Row) -> str:
    return f"{row['valid_to'][:10]}  {_said(row)}  →  {row['successor']}"
