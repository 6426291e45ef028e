"""The store's tables, macros, checks and queries, as .sql files.

A line `-- name: NAME` starts a script. What comes before the first such line has the file's name.
"""

import re
from functools import cache
from importlib.resources import files

NAME_LINE = re.compile(r"^-- name: (\w+)\n", re.MULTILINE)


def script(name: str) -> str:
    """Return the SQL of that name."""
    return _scripts()[name]


@cache
def _scripts() -> dict[str, str]:
    scripts: dict[str, str] = {}
    for file in files(__name__).iterdir():
        if file.name.endswith(".sql"):
            parts = [file.name.removesuffix(".sql"), *NAME_LINE.split(file.read_text(encoding="utf-8"))]
            scripts.update(zip(parts[::2], parts[1::2], strict=True))
    return scripts
