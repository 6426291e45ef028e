"""Every faculty, in the order of a tick."""

from importlib import import_module
from importlib.util import find_spec

from lumen_pipeline.reflection.faculty import Faculty

ORDER = ("skeptic", "resonator", "goals", "questions", "attention", "investigation", "digest", "tuning")
_MODULES = [import_module(f"{__package__}.{name}") for name in ORDER if find_spec(f"{__package__}.{name}")]
FACULTIES: tuple[Faculty, ...] = tuple(module.FACULTY for module in _MODULES if hasattr(module, "FACULTY"))
