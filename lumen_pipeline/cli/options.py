"""Options that several commands share, and how their values are read."""

import math
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from lumen_pipeline.core.times import parse_as_of
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.home import Home

HomeOption = Annotated[
    Path | None,
    typer.Option(
        "--home", help="The home folder. Default: LUMEN_HOME, else your user data folder.", show_default=False
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
WebOption = Annotated[
    bool | None,
    typer.Option(
        "--web/--no-web",
        help="Force or forbid a web search. Default: if search is set up and the memory has no answer.",
        show_default=False,
    ),
]


class Llm(StrEnum):
    NONE = "none"
    ANTHROPIC = "anthropic"
    LOCAL = "local"
    OPENAI_COMPATIBLE = "openai-compatible"


def moment(text: str) -> datetime:
    try:
        return parse_as_of(text)
    except LumenError as error:
        raise typer.BadParameter(str(error)) from None


def dollars(text: str) -> float:
    try:
        amount = float(text.removeprefix("$"))
    except ValueError:
        amount = math.nan
    if not 0 <= amount < math.inf:
        raise typer.BadParameter("not an amount of dollars such as 2.50")
    return amount


def built_home(path: Path | None) -> Home:
    """For a command that would otherwise make a home of a mistyped folder."""
    if not (home := Home.locate(path)).database.exists():
        raise LumenError(f"{home.root} has no store yet: build one with `lumen run SOURCE`")
    return home
