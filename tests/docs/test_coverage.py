"""No command, option, setting, asset, check or schedule goes undocumented."""

import re
import runpy
from itertools import pairwise
from pathlib import Path

import pytest
import typer
from pydantic import BaseModel
from typer.testing import CliRunner

from lumen_pipeline.cli import app
from lumen_pipeline.core.settings import Settings
from lumen_pipeline.definitions import defs
from lumen_pipeline.resources.build import BuildResource

DOCS = Path(__file__).parents[2] / "docs"
REFERENCE = DOCS / "reference"
COMMANDS = (REFERENCE / "commands.md").read_text(encoding="utf-8")
SETTINGS = (REFERENCE / "settings.md").read_text(encoding="utf-8")


def commands(command, name):
    children = getattr(command, "commands", None)
    if not children:
        yield pytest.param(name, command, id=name)
    for verb, child in (children or {}).items():
        yield from commands(child, f"{name} {verb}")


def settings(section, prefix=""):
    for name, field in section.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from settings(type(field.default), f"{prefix}{name}.")
        else:
            yield pytest.param(prefix + name, field, id=prefix + name)


def documented_options(name):
    """Return the options in a command's synopsis, and those that the paragraph above its table gives to every row."""
    paragraphs = COMMANDS.split("\n\n")
    for above, table in pairwise(paragraphs):
        if synopsis := re.search(rf"^\| `{name}\b(.*?)` \|", table, re.MULTILINE):
            shared = above if above.startswith("All of these take") else ""
            return set(re.findall(r"--[\w-]+", synopsis[1] + shared))
    pytest.fail(f"{name} has no row in commands.md")


@pytest.mark.parametrize(("name", "command"), list(commands(typer.main.get_command(app), "lumen")))
def test_a_command_has_help_and_docs(name, command):
    spellings = [option for parameter in command.params for option in (*parameter.opts, *parameter.secondary_opts)]
    assert command.help and all(parameter.help for parameter in command.params)
    assert {option for option in spellings if option.startswith("--")} == documented_options(name) | {"--home"}


def test_the_commands_are_listed_as_help_lists_them():
    shown = re.sub(r"\x1b\[[\d;]*m", "", CliRunner().invoke(app, ["--help"]).output)
    listed = re.findall(r"^(?:╭─|│) (\w[\w-]*)", shown, re.MULTILINE)
    documented = re.findall(r"^(?:## |\| `lumen )([\w-]+)", COMMANDS.split("## JSON keys")[0], re.MULTILINE)
    assert listed == ["Options", *dict.fromkeys(documented)]


@pytest.mark.parametrize(("name", "field"), list(settings(Settings)))
def test_a_setting_is_documented_with_its_default(name, field):
    rows = [line for line in SETTINGS.splitlines() if line.startswith("| ") and f"`{name}`" in line.split("|")[1]]
    assert field.description
    assert any(not field.default or str(field.default).lower() in row.lower() for row in rows)


def test_all_that_the_ui_shows_is_documented():
    definitions = defs()
    names = [asset.key.to_user_string() for asset in definitions.assets]
    names += [key.name for asset in definitions.assets for key in asset.check_keys]
    names += [schedule.name for schedule in definitions.schedules] + list(BuildResource.model_fields)
    manual = (REFERENCE / "dagster.md").read_text()
    assert {name for name in names if f"`{name}`" not in manual} == set()


def test_the_picture_shows_todays_asset_graph():
    drawn = runpy.run_path(str(DOCS / "asset_graph.py"))["draw"]()
    assert (DOCS / "asset-graph.svg").read_text().strip() == drawn, "python docs/asset_graph.py > docs/asset-graph.svg"
