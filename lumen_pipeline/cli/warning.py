"""A run's warnings, on stderr."""

from collections.abc import Iterator
from contextlib import contextmanager

from lumen_pipeline.core.progress import warn
from lumen_pipeline.steps.context import RunContext


@contextmanager
def showing_warnings(build: RunContext) -> Iterator[None]:
    """They are printed when the block ends, also if it fails: one of them may be the cause."""
    try:
        yield
    finally:
        for warning in build.warnings:
            warn(warning)
