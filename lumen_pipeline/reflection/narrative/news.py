"""What is news: whatever no earlier digest has covered, whenever it was said."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from lumen_pipeline.core.rows.digests import NewsKind, Told
from lumen_pipeline.reflection.shelf import Shelf

TOLD = Shelf("told", Told)


@dataclass
class News:
    """A day has one digest, so what was told earlier today is still that digest's news."""

    today: str
    _before: dict[tuple[NewsKind, str], str]
    _seen: dict[tuple[NewsKind, str], str] = field(default_factory=dict)

    @classmethod
    def after(cls, told: Iterable[Told], aliases: Mapping[str, str], today: str) -> "News":
        """A backfill may rename a belief, which makes it no newer."""
        return cls(today, {(row.kind, aliases.get(row.item_id, row.item_id)): row.day for row in told})

    @property
    def since(self) -> str | None:
        """The day of the digest before today's."""
        return max((day for day in self._before.values() if day < self.today), default=None)

    def is_new(self, kind: NewsKind, item_id: str) -> bool:
        """Asking also notes that the item exists."""
        key = (kind, item_id)
        self._seen[key] = self._before.get(key, self.today)
        return self._seen[key] == self.today

    @property
    def any_untold(self) -> bool:
        return not self._seen.keys() <= self._before.keys()

    @property
    def told(self) -> list[Told]:
        """Those that no longer exist are dropped, which bounds the shelf by the store."""
        return [Told(kind, item_id, day) for (kind, item_id), day in sorted(self._seen.items())]
