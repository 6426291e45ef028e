"""The adopted tunings. A version holds two settings and a date for each head, and nothing made from anyone's words."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, NaiveDatetime, ValidationError, model_validator

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.tuning import Tuning
from lumen_pipeline.errors import LumenError
from lumen_pipeline.reflection.tuning.head import Job, Knobs
from lumen_pipeline.store.atomic import write_text
from lumen_pipeline.store.home import Home

SHIPPED = 0


class Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Score(Strict):
    """How many were judged rightly."""

    before: int
    after: int
    of: int


class Fit(Strict):
    knobs: Knobs
    until: NaiveDatetime
    """The head learns from the corrections made up to this time, as long as they stand."""
    held_back: Score
    regression: Score


class Version(Strict):
    number: int
    adopted_at: NaiveDatetime
    replaces: int
    fits: dict[Job, Fit]


class Versions(Strict):
    in_use: int = SHIPPED
    adopted: tuple[Version, ...] = ()

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        ordered = all(0 <= each.replaces < each.number == number for number, each in enumerate(self.adopted, start=1))
        if not (ordered and 0 <= self.in_use <= len(self.adopted)):
            raise ValueError("it names a version that it does not hold")
        return self

    @property
    def fits(self) -> Mapping[Job, Fit]:
        return self.adopted[self.in_use - 1].fits if self.in_use else {}

    @property
    def fingerprint(self) -> str:
        return content_hash(self.in_use, {job: fit.model_dump() for job, fit in self.fits.items()})

    def adopting(self, fits: Mapping[Job, Fit], at: datetime) -> "Versions":
        """A head that is not among `fits` carries on as it is."""
        new = Version(number=len(self.adopted) + 1, adopted_at=at, replaces=self.in_use, fits={**self.fits, **fits})
        return Versions(in_use=new.number, adopted=(*self.adopted, new))

    def rolled_back(self, number: int | None) -> "Versions":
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
                *(version.number, job, version.number == self.in_use, version.adopted_at, version.replaces),
                *(fit.knobs.bar, fit.knobs.strength, fit.until),
                *(fit.held_back.of, fit.held_back.before, fit.held_back.after),
                *(fit.regression.of, fit.regression.before, fit.regression.after),
            )
            for version in self.adopted
            for job, fit in sorted(version.fits.items())
        ]


def read_versions(home: Home) -> Versions:
    try:
        return Versions.model_validate_json(_file(home).read_bytes())
    except FileNotFoundError:
        return Versions()
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join(filter(None, (".".join(map(str, first["loc"])), first["msg"])))
        raise LumenError(f"{_file(home)}: {cause}. Restore the file, or delete it to go without tunings") from None


def write_versions(home: Home, versions: Versions) -> None:
    """The caller holds the run lock."""
    write_text(_file(home), versions.model_dump_json(indent=2) + "\n")


def _file(home: Home) -> Path:
    return home.history / "tunings.json"
