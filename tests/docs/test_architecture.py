"""The architecture page matches the code."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "lumen_pipeline"
PAGE = (ROOT / "docs" / "architecture.md").read_text()
LAYERS = {name: int(layer) for layer, name in re.findall(r"^\| (\d)[\w ]* \| `(\w+)` \|", PAGE, re.MULTILINE)}


def test_it_names_every_package_and_no_other():
    folders = {path.name for path in PACKAGE.iterdir() if any(each.is_file() for each in path.glob("*"))}
    modules = {path.stem for path in PACKAGE.glob("*.py")}
    assert set(LAYERS) == (folders | modules) - {"__init__", "__pycache__"}


def test_its_layers_are_those_that_the_linter_enforces():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    (layers,) = (contract["layers"] for contract in contracts if contract["type"] == "layers")
    enforced = {name: number for number, layer in enumerate(layers, 1) for name in layer.split(" : ")}
    assert {name: layer for name, layer in LAYERS.items() if name != "sample"} == enforced


def test_the_paths_that_it_names_exist():
    paths = re.findall(r"`(\w+/[\w/.]*)`", PAGE)
    assert paths
    assert [path for path in paths if not (PACKAGE / path).exists() and not (ROOT / path).exists()] == []
