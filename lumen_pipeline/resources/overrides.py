"""A home's own `dagster.yaml`, laid over the instance settings that Lumen ships."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import dagster as dg
import yaml

from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.home import Home


def with_overrides(home: Home, shipped: str) -> str:
    """Each top-level section of the home's file replaces the shipped one."""
    path = _file(home)
    if not path.exists():
        return shipped
    try:
        own: Any = yaml.safe_load(path.read_bytes()) or {}
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise LumenError(f"{path}: not valid YAML{f' at line {mark.line + 1}' if mark else ''}") from None
    if not isinstance(own, dict):
        raise LumenError(f"{path}: expected sections such as `storage:`")
    if isinstance(own.get("storage"), dict) and "postgres" in own["storage"] and not find_spec("dagster_postgres"):
        raise LumenError(f'{path}: Postgres needs an extra: in a clone of Lumen, run `pip install ".[postgres]"`')
    return f"# Made from {path.name} in the home, which is the file to edit.\n" + yaml.safe_dump(
        yaml.safe_load(shipped) | own
    )


@contextmanager
def blaming_overrides(home: Home) -> Iterator[None]:
    """Dagster's own message would print the whole configuration, with any password in it."""
    try:
        yield
    except Exception as error:
        if not _file(home).exists() or isinstance(error, LumenError):
            raise
        cause = f"Dagster cannot open its storage ({type(error).__name__}); is the database running?"
        if isinstance(error, dg.DagsterInvalidConfigError) and error.errors:
            first = error.errors[0]
            place = ".".join(first.stack.levels) or "the top level"
            cause = f"Dagster rejects {place}: a key is unknown or missing, or names a variable that is not set"
        raise LumenError(f"{_file(home)}: {cause}") from None


def _file(home: Home) -> Path:
    return home.root / "dagster.yaml"
