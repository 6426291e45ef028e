"""Print a result as text or as JSON."""

import json
from dataclasses import asdict, fields, is_dataclass, replace
from datetime import UTC, datetime, tzinfo
from typing import Any

import lumen_pipeline.cli.shell.stories  # noqa: F401  (it registers its reports)
from lumen_pipeline.beliefs.editing import Outcome
from lumen_pipeline.cli.shell.dispatch import Exported
from lumen_pipeline.cli.shell.lines import day, marked
from lumen_pipeline.cli.shell.reports import report
from lumen_pipeline.core.progress import warn
from lumen_pipeline.core.text import printable
from lumen_pipeline.core.times import local_time

EMPTY = {"validate": "No problems.", "conflict": "No conflicts.", "calibrate": "Nothing needs a look."}


def show(verb: str, result: Any, as_json: bool, indent: int | None = 2, zone: tzinfo = UTC) -> None:
    """Text shows the days of `zone`. JSON keeps UTC."""
    for warning in result.warnings if isinstance(result, Outcome) else ():
        warn(warning)
    if isinstance(result, Exported) and result.text is not None and not as_json:
        print(result.text, end="")
    elif as_json:
        whole = (
            json.loads(result.text)
            if isinstance(result, Exported) and result.text and result.format == "json"
            else result
        )
        print(json.dumps(whole, default=_plain, indent=indent))
    elif isinstance(result, Exported):
        print(printable(f"Wrote {result.path}"))
    else:
        rows = _on_local_clock(result if isinstance(result, list) else [result], zone)
        dated = verb == "timeline"
        lines = [each for row in rows for each in ([f"{day(row.at)}  {marked(row)}"] if dated else report(row))]
        print("\n".join(map(printable, lines)) or EMPTY.get(verb, "Nothing."))


def _on_local_clock(value: Any, zone: tzinfo) -> Any:
    """A copy of a result in which every time is the zone's."""
    if isinstance(value, datetime):
        return local_time(value, zone)
    if isinstance(value, list | tuple):
        return type(value)(_on_local_clock(each, zone) for each in value)
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{each.name: _on_local_clock(getattr(value, each.name), zone) for each in fields(value)})
    return value


def _plain(value: Any) -> object:
    return value.isoformat() if isinstance(value, datetime) else asdict(value)
