"""The adopted tunings. A version holds two settings and a date for each head, and nothing made from anyone's words."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, NaiveDatetime, ValidationError, model_validator

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.errors import LumenError
from lumen_pipeline.steps.tuning.head import HeadName, Hyperparameters
from lumen_pipeline.store.atomic import write_text
from lumen_pipeline.store.home import Home

SHIPPED = 0


@dataclass(frozen=True, slots=True)
class Tuning:
    """One head of one adopted tuning."""

    version: Annotated[int, "Counts from 1. Version 0 is the shipped models alone, and has no row."]
    head: Annotated[Literal["claims", "clashes"], "What it doubts: claims, or clashes between them."]
    in_use: Annotated[bool, "True for the version that runs apply."]
    adopted_at: Annotated[datetime, "When the version was adopted, in UTC."]
    replaces: Annotated[int, "The version that was in use until then."]
    bar: Annotated[float, "How sure the shipped models must be of anything."]
    strength: Annotated[float, "How much likeness to a corrected mistake counts."]
    learns_until: Annotated[datetime, "It learns from the corrections made up to this time, in UTC."]
    held_back: Annotated[int, "How many corrections it was tested on, each held back in turn."]
    held_back_right_before: Annotated[int, "How many of them the head before it judged rightly."]
    held_back_right: Annotated[int, "How many of them it judged rightly."]
    regression: Annotated[int, "How many built-in examples it was tested on."]
    regression_right_before: Annotated[int, "How many of them it had to judge rightly."]
    regression_right: Annotated[int, "How many of them it judged rightly."]


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Score(_Strict):
    """How many cases were judged rightly."""

    before: int
    after: int
    of: int


class Fit(_Strict):
    """One head of a version, with the scores on which it was adopted."""

    knobs: Hyperparameters
    until: NaiveDatetime
    """The head learns from the corrections made up to this time, as long as they stand."""
    held_back: Score
    regression: Score


class Version(_Strict):
    number: int
    adopted_at: NaiveDatetime
    replaces: int
    fits: dict[HeadName, Fit]


class Versions(_Strict):
    """The contents of `tunings.json`."""

    in_use: int = SHIPPED
    adopted: tuple[Version, ...] = ()

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        ordered = all(0 <= each.replaces < each.number == number for number, each in enumerate(self.adopted, start=1))
        if not (ordered and 0 <= self.in_use <= len(self.adopted)):
            raise ValueError("it names a version that it does not hold")
        return self

    @property
    def fits(self) -> Mapping[HeadName, Fit]:
        return self.adopted[self.in_use - 1].fits if self.in_use else {}

    @property
    def fingerprint(self) -> str:
        return content_hash(self.in_use, {head: fit.model_dump() for head, fit in self.fits.items()})

    def adopting(self, fits: Mapping[HeadName, Fit], at: datetime) -> "Versions":
        """Return these versions with a new one in use. A head that is not among `fits` carries on unchanged."""
        new = Version(number=len(self.adopted) + 1, adopted_at=at, replaces=self.in_use, fits={**self.fits, **fits})
        return Versions(in_use=new.number, adopted=(*self.adopted, new))

    def rolled_back(self, number: int | None) -> "Versions":
        """Return these versions with the given one in use, or else the one that the current version replaced."""
        if number is None:
            if not self.in_use:
                raise LumenError("no tuning is in use, so there is nothing to roll back")
            number = self.adopted[self.in_use - 1].replaces
        if not 0 <= number <= len(self.adopted):
            raise LumenError(f"there is no tuning {number}: `lumen tune list` shows them, and 0 is none")
        return Versions(in_use=number, adopted=self.adopted)

    def rows(self) -> list[Tuning]:
        return [
            Tuning(
                *(version.number, head, version.number == self.in_use, version.adopted_at, version.replaces),
                *(fit.knobs.bar, fit.knobs.strength, fit.until),
                *(fit.held_back.of, fit.held_back.before, fit.held_back.after),
                *(fit.regression.of, fit.regression.before, fit.regression.after),
            )
            for version in self.adopted
            for head, fit in sorted(version.fits.items())
        ]


def read_versions(home: Home) -> Versions:
    try:
        return Versions.model_validate_json(_versions_path(home).read_bytes())
    except FileNotFoundError:
        return Versions()
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join(filter(None, (".".join(map(str, first["loc"])), first["msg"])))
        raise LumenError(
            f"{_versions_path(home)}: {cause}. Restore the file, or delete it to go without tunings"
        ) from None


def write_versions(home: Home, versions: Versions) -> None:
    """Save the versions. The caller holds the run lock."""
    write_text(_versions_path(home), versions.model_dump_json(indent=2) + "\n")


def _versions_path(home: Home) -> Path:
    return home.history / "tunings.json"
