"""Put the contents, the style and the script in one file that can load nothing else."""

import base64
import hashlib
from collections.abc import Mapping
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

SCRIPTS = ("elements.js", "charts.js", "parts.js", "views.js", "reflections.js", "main.js")


def render_report(contents: Mapping[str, object]) -> str:
    """People's words travel as JSON and become text nodes. As a second wall, the policy admits only our code."""
    style, script = _static("report.css"), '"use strict";\n' + "\n".join(map(_static, SCRIPTS))
    environment = Environment(autoescape=True, undefined=StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return environment.from_string(_static("report.html.j2")).render(
        contents=contents, style=style, script=script, style_hash=_hash(style), script_hash=_hash(script)
    )


def _static(name: str) -> str:
    return files(__package__).joinpath("static", name).read_text(encoding="utf-8")


def _hash(block: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(block.encode()).digest()).decode()
