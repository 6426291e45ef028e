"""A home under examination."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

from lumen_pipeline.core.settings import Settings
from lumen_pipeline.store.checked import read_checked
from lumen_pipeline.store.damage import damaged_files, stamps
from lumen_pipeline.store.home import Home


@dataclass
class Patient:
    home: Home
    now: datetime
    deep: bool = False
    """Also read the files that have not changed since a run found them sound."""

    @cached_property
    def settings(self) -> Settings:
        self.home.check_format()
        return self.home.settings()

    def has_changed(self, path: Path) -> bool:
        name = path.relative_to(self.home.root).as_posix()
        return self._stamps.get(name) != self._trusted.get(name)

    def damaged_in(self, place: Path) -> list[Path]:
        return [path for path in self._damaged if path.is_relative_to(place)]

    @cached_property
    def _stamps(self) -> dict[str, list[int]]:
        return stamps(self.home)

    @cached_property
    def _trusted(self) -> dict[str, list[int]]:
        return {} if self.deep else read_checked(self.home, self.now).files

    @cached_property
    def _damaged(self) -> list[Path]:
        return damaged_files(self.home, self._stamps, self._trusted)
