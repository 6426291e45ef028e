"""Read a memory from Python."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lumen_pipeline.core.rows.beliefs import Quote
    from lumen_pipeline.query.memory import GroundedBelief, Memory
    from lumen_pipeline.query.result import Result

__all__ = ["GroundedBelief", "Memory", "Quote", "Result"]


def __getattr__(name: str) -> object:
    """Import `Memory` on first use, so that commands which need another module of this package start sooner."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from lumen_pipeline.query import memory

    return getattr(memory, name)
