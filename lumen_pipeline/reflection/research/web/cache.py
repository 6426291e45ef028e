"""What providers answered in the last hour. A file is named by a hash, and holds no query."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path

from pydantic import BaseModel, ValidationError

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.reflection.research.web.provider import Page
from lumen_pipeline.store.atomic import write_text
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.tombstones import Tombstones

LIFETIME = timedelta(hours=1)


class Kept(BaseModel):
    provider: str
    retrieved_at: datetime
    pages: Sequence[Page]


class WebCache:
    """One is made for each search. `forget` removes the whole folder."""

    def __init__(self, home: Home, now: datetime) -> None:
        self._folder = home.cache / "web"
        self._now = now
        self._tombstones = Tombstones(home)
        self._forgettings = len(self._tombstones.all())

    def get(self, *key: object) -> Kept | None:
        return self._fresh(self._file(key))

    def put(self, kept: Kept, *key: object) -> None:
        self.sweep()
        write_text(self._file(key), kept.model_dump_json())
        # A `forget` that began after this search did may have emptied the folder already.
        if len(self._tombstones.all()) != self._forgettings:
            self._file(key).unlink(missing_ok=True)

    def sweep(self) -> None:
        for path in self._folder.glob("*.json"):
            if not self._fresh(path):
                path.unlink(missing_ok=True)

    def _fresh(self, path: Path) -> Kept | None:
        try:
            kept = Kept.model_validate_json(path.read_bytes())
        except (FileNotFoundError, ValidationError):
            return None
        return kept if abs(self._now - kept.retrieved_at) < LIFETIME else None

    def _file(self, key: object) -> Path:
        return self._folder / f"{content_hash(key, length=32)}.json"
