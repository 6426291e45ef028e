"""What a check finds."""

from dataclasses import dataclass
from typing import Literal

Level = Literal["ok", "warning", "problem"]


@dataclass(frozen=True, slots=True)
class Diagnosis:
    level: Level
    detail: str
    cure: str | None = None


def ok(detail: str) -> Diagnosis:
    return Diagnosis("ok", detail)


def warning(detail: str, cure: str) -> Diagnosis:
    """Worth knowing, though runs succeed and the store can be trusted."""
    return Diagnosis("warning", detail, cure)


def problem(detail: str, cure: str) -> Diagnosis:
    return Diagnosis("problem", detail, cure)
