"""Print a result as text or as JSON."""

import json
from dataclasses import asdict
from datetime import datetime
from typing import Any

import lumen_pipeline.cli.shell.stories  # noqa: F401  (it registers its reports)
from lumen_pipeline.beliefs.editing import Outcome
from lumen_pipeline.cli.shell.dispatch import Exported
from lumen_pipeline.cli.shell.lines import day, marked
from lumen_pipeline.cli.shell.reports import report
from lumen_pipeline.progress import warn
from lumen_pipeline.text import printable

EMPTY = {"validate": "No problems.", "conflict": "No conflicts.", "calibrate": "Nothing needs a look."}


def show(verb: str, result: Any, as_json: bool, indent: int | None = 2) -> None:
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
        rows = result if isinstance(result, list) else [result]
        dated = verb == "timeline"
        lines = [each for row in rows for each in ([f"{day(row.at)}  {marked(row)}"] if dated else report(row))]
        print("\n".join(map(printable, lines)) or EMPTY.get(verb, "Nothing."))


def _plain(value: Any) -> object:
    return value.isoformat() if isinstance(value, datetime) else asdict(value)
