"""The manual's links lead somewhere, and its indexes are whole."""

import re
from pathlib import Path

import pytest
from pydantic import BaseModel
from typer.testing import CliRunner

from lumen_pipeline.cli import app
from lumen_pipeline.core.settings import Settings

ROOT = Path(__file__).parents[2]
README, COMMANDS = ROOT / "README.md", ROOT / "docs" / "cli.md"
PAGES = sorted(ROOT.glob("docs/*.md"))


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page))
    assert [link for link in links if not leads_somewhere(page, link)] == []


def test_the_readme_links_every_page():
    assert [page.name for page in PAGES if f"](docs/{page.name}" not in README.read_text()] == []


def test_the_table_of_commands_is_what_help_lists():
    table = COMMANDS.read_text().split("## Commands\n")[1].split("\n## ")[0]
    shown = CliRunner().invoke(app, ["--help"]).output
    documented = re.findall(r"(?:\*\*|\[`)([\w-]+)(?:\*\*|`\])", table)
    listed = re.findall(r"^(?:╭─|│) (\w[\w-]*)", re.sub(r"\x1b\[[\d;]*m", "", shown), re.MULTILINE)
    assert listed == ["Options", *documented]


def test_every_section_of_the_settings_is_listed():
    page = COMMANDS.read_text()
    sections = [name for name, field in Settings.model_fields.items() if isinstance(field.default, BaseModel)]
    assert [name for name in sections if f"`[{name}]`" not in page and f"| `{name}." not in page] == []
