"""What a stage worked out in its last run, under hashes of what it was worked out from.

The result cache spares the models. A memo also spares the work around them, so that a night costs what is new. It
holds no text, and is derived: without it a stage gives the same rows.
"""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from typing import Any, TypeVar

from lumen_pipeline.core.rows.columns import values_of

Item = TypeVar("Item")
Section = dict[str, Any]
"""Values that JSON can hold, by key."""


class Memo:
    def __init__(self, before: Mapping[str, Section] | None = None) -> None:
        self._before, self._prefix = before or {}, ""
        self.sections: dict[str, Section] = {}
        """What this run has used or added. Only that is kept for the next."""
        self._keys: dict[int, tuple[object, str]] = {}

    def part(self, name: str) -> "Memo":
        """Return a view with sections of its own, for a function that a stage calls on several sets of rows."""
        view = copy(self)
        view._prefix = f"{self._prefix}{name} "
        return view

    def key(self, row: object) -> str:
        """Return the row's `fingerprint`, which is worked out once for each object."""
        if (known := self._keys.get(id(row))) is None:
            known = self._keys[id(row)] = row, fingerprint(row)  # holding the row keeps its id from being reused
        return known[1]

    def before(self, name: str) -> Section:
        """Return a section as the last run left it."""
        return self._before.get(self._prefix + name, {})

    def keep(self, name: str, section: Section) -> None:
        self.sections[self._prefix + name] = section

    def fetch(
        self, name: str, keys: Sequence[str], items: Sequence[Item], compute: Callable[[list[Item]], Sequence[Any]]
    ) -> list[Any]:
        """Return a value for each item, computing only those whose keys are new. A key covers all that decides it."""
        before, section = self.before(name), self.sections.setdefault(self._prefix + name, {})
        section.update((key, before[key]) for key in keys if key in before)
        if missing := {key: item for key, item in zip(keys, items, strict=True) if key not in section}:
            section.update(zip(missing, compute(list(missing.values())), strict=True))
        return [section[key] for key in keys]


def fingerprint(row: object) -> str:
    """Return a hash of all fields of a dataclass row. It is quick, but may differ in another version of Python."""
    return hashlib.blake2b(repr(values_of(row)).encode(), digest_size=8).hexdigest()
