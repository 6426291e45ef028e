"""A run's warnings, on stderr."""

from collections.abc import Iterator
from contextlib import contextmanager

from lumen_pipeline.progress import warn
from lumen_pipeline.steps.build import Build


@contextmanager
def showing_warnings(build: Build) -> Iterator[None]:
    """They are printed when the block ends, also if it fails: one of them may be the cause."""
    try:
        yield
    finally:
        for warning in build.warnings:
            warn(warning)
