"""No command, option, setting, asset, check or schedule goes undocumented."""

from pathlib import Path

import pytest
import typer
from pydantic import BaseModel

from lumen_pipeline.cli import app
from lumen_pipeline.core.settings import Settings
from lumen_pipeline.definitions import defs
from lumen_pipeline.resources.build import BuildResource

DOCS = Path(__file__).parents[2] / "docs"
MANUAL = "\n".join(page.read_text() for page in sorted(DOCS.rglob("*.md")))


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


@pytest.mark.parametrize(("name", "command"), list(commands(typer.main.get_command(app), "lumen")))
def test_a_command_has_help_and_docs(name, command):
    assert command.help and f"## `{name}`" in MANUAL
    section = MANUAL.split(f"## `{name}`")[1].split("\n#")[0]
    options = [option for parameter in command.params for option in parameter.opts if option.startswith("--")]
    assert "--home" in options
    assert all(parameter.help for parameter in command.params)
    assert [option for option in options if option not in section and option != "--home"] == []


@pytest.mark.parametrize(("name", "field"), list(settings(Settings)))
def test_a_setting_is_documented_with_its_default(name, field):
    rows = [line for line in MANUAL.splitlines() if line.startswith(f"| `{name}` |")]
    assert field.description
    assert any(not field.default or str(field.default).lower() in row.lower() for row in rows)


def test_all_that_the_ui_shows_is_documented():
    definitions = defs()
    names = [asset.key.to_user_string() for asset in definitions.assets]
    names += [key.name for asset in definitions.assets for key in asset.check_keys]
    names += [schedule.name for schedule in definitions.schedules] + list(BuildResource.model_fields)
    manual = (DOCS / "reference" / "dagster.md").read_text()
    assert {name for name in names if f"`{name}`" not in manual} == set()
