"""Look up the published entities, and turn the user's edits of them into decisions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from lumen_pipeline.core.rows.entities import EntityKind
from lumen_pipeline.entities.decisions import AREA, Decision, Target
from lumen_pipeline.entities.mentions import name_key
from lumen_pipeline.errors import LumenError
from lumen_pipeline.sql import script
from lumen_pipeline.store.connection import fetch
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.journal import Entry, Journal

SHORTEST_PREFIX = 6
DESCRIPTION = re.compile(r"(?:my|the|.+'s) [a-z0-9é -]+")


class UnknownEntity(LumenError):
    pass


@dataclass(frozen=True, slots=True)
class ListedEntity:
    entity_id: str
    name: str
    kind: EntityKind
    names: list[str]
    """All that it goes by, its own first."""
    beliefs: int
    """How many active beliefs are about it."""

    @property
    def target(self) -> Target:
        return Target(entity_id=self.entity_id, name=self.name, kind=self.kind)


@dataclass(frozen=True, slots=True)
class EntityCatalogue:
    """The entities that the user saw. Its edits return decisions, and write nothing."""

    entities: list[ListedEntity]

    @classmethod
    def read(cls, home: Home) -> Self:
        if not fetch(home, "FROM duckdb_tables() WHERE table_name = 'entities'").num_rows:
            raise LumenError(f"the store in {home.root} has no entities yet: `lumen run` finds them")
        return cls([ListedEntity(**row) for row in fetch(home, script("select_entities")).to_pylist()])

    def called(self, name: str) -> list[ListedEntity]:
        """Return the entities that go by the name, in any case and punctuation."""
        return [each for each in self.entities if _among(name, each.names)]

    def find(self, name: str) -> ListedEntity:
        """Return the one entity with this id, name, other name or start of an id."""
        found = (
            [each for each in self.entities if name == each.entity_id]
            or [each for each in self.entities if _among(name, [each.name])]
            or self.called(name)
            or [each for each in self.entities if len(name) >= SHORTEST_PREFIX and each.entity_id.startswith(name)]
        )
        if not found:
            raise UnknownEntity(f"no entity is called {name!r} (`lumen entities` lists them)")
        if len(found) > 1:
            listed = ", ".join(f"{each.entity_id[:8]} ({each.name}, {each.kind})" for each in found)
            raise LumenError(f"{name!r} fits {len(found):,} entities. Name one by its id: {listed}")
        return found[0]

    def rename(self, name: str, new_name: str) -> Decision:
        entity = self.find(name)
        if any(each != entity and _among(new_name, [each.name]) for each in self.entities):
            raise LumenError(f"another entity is called {new_name!r}: if they are one, use `lumen entities merge`")
        return Decision(verb="rename", targets=[entity.target], names=[new_name])

    def merge(self, name: str, other_names: Sequence[str]) -> Decision:
        entity, others = self.find(name), list(dict.fromkeys(self.find(each).target for each in other_names))
        if entity.target in others:
            raise LumenError(f"{entity.name!r} cannot be merged with itself")
        if any(each.kind == "user" for each in others):
            raise LumenError("you cannot be merged into someone else: name yourself first")
        return Decision(verb="merge", targets=[entity.target, *others])

    def split(self, name: str, leaving: Sequence[str]) -> Decision:
        entity = self.find(name)
        if unknown := [each for each in leaving if not _among(each, entity.names)]:
            raise LumenError(f"{entity.name!r} does not go by {unknown[0]!r}; its names are: {', '.join(entity.names)}")
        names = list(dict.fromkeys(each for asked in leaving for each in entity.names if _among(each, [asked])))
        if len(names) == len(entity.names):
            raise LumenError(f"that would leave {entity.name!r} without a name")
        return Decision(verb="split", targets=[entity.target], names=names)


def is_description(name: str) -> bool:
    """Return True for a name such as "my son" or "the app", whose words do not identify anything by themselves."""
    return bool(DESCRIPTION.fullmatch(name))


def undo_decision(home: Home, name: str | None, at: datetime) -> Entry:
    """Undo the decision whose id starts with `name`, or else the last, and return it."""
    journal = Journal(home)
    entries = journal.entries(AREA)
    found = entries[-1:] if name is None else [entry for entry in entries if name and entry.entry_id.startswith(name)]
    if len(found) != 1:
        what = "there is no decision to undo" if name is None else f"{name!r} fits {len(found):,} decisions"
        raise LumenError(f"{what}; `lumen entities history` lists those that stand")
    journal.undo(found[0], at)
    return found[0]


def _among(name: str, names: Sequence[str]) -> bool:
    return (name_key(name) or name) in (name_key(each) or each for each in names)
