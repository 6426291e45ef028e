"""Templates, and the filters that keep people's words from being read as markup."""

import re
from datetime import date, datetime, tzinfo
from functools import cache
from typing import Any

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context

from lumen_pipeline.core.text import counted, one_line
from lumen_pipeline.core.times import local_day
from lumen_pipeline.language.dates import MONTHS

LONGEST_QUOTE = 320

# CommonMark's inline syntax, and what note-taking apps add: tables, maths, tags, highlights, comments and block ids.
SYNTAX = re.compile(
    r"[\\`*\[\]|~$^]|(?<![^\W_])_|_(?![^\W_])|(?<!\w)#|=(?==)|%(?=%)|\{(?=[{%])|&(?=#?\w+;)|^[-+>]|^=",
)
# Most text has none of these, and is found so in a tenth of the time.
MAY_BE_SYNTAX = re.compile(r"[\\`*\[\]|~$^_#=%{&<]")
LIST_NUMBER = re.compile(r"^(\d+)([.)])(?=\s|$)")


def text(words: str) -> str:
    """Escape words as one line of Markdown that renders as exactly them."""
    return _escaped(one_line(words))


def _escaped(line: str) -> str:
    if (line[:1].isalpha() or line[:1] == "“") and not MAY_BE_SYNTAX.search(line):
        return line
    escaped = SYNTAX.sub(lambda match: "\\" + match[0], line)
    return LIST_NUMBER.sub(r"\1\\\2", escaped).replace("<", "&lt;")


def quotation(words: str) -> str:
    """Escape words as a quotation, shortened if it is long."""
    words = one_line(words)
    return _escaped(f"“{words}”" if len(words) <= LONGEST_QUOTE else f"“{words[:LONGEST_QUOTE].rsplit(' ', 1)[0]}…”")


def month(moment: date) -> str:
    """Format a month in English whatever the locale, so that cron and a terminal write the same page."""
    return f"{MONTHS[moment.month - 1]} {moment.year}"


def day(moment: datetime, zone: tzinfo) -> str:
    return local_day(moment, zone).isoformat()


def with_front_matter(fields: dict[str, object], body: str) -> str:
    return f"---\n{yaml.safe_dump(fields, allow_unicode=True, sort_keys=False, width=10_000)}---\n\n{body}"


def front_matter(page: str) -> dict[str, Any]:
    """Read back what `with_front_matter` wrote."""
    return dict(yaml.load(page[len("---\n") : page.index("\n---\n")], yaml.CSafeLoader))


def render(template: str, **values: object) -> str:
    return re.sub(r"\n\n\n+", "\n\n", _environment().get_template(template).render(values)).strip() + "\n"


@pass_context
def _day_filter(context: Context, moment: datetime) -> str:
    """Format a day in the `zone` that the template is rendered with."""
    return day(moment, context["zone"])


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("lumen_pipeline.synthesis"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "text": text,
        "quotation": quotation,
        "day": _day_filter,
        "month": month,
        "counted": counted,
    }
    return environment
