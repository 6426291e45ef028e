"""Read a memory from Python."""

from lumen_pipeline.query.memory import GroundedBelief, Memory, Quote
from lumen_pipeline.query.result import Result

__all__ = ["GroundedBelief", "Memory", "Quote", "Result"]
