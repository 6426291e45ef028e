"""The user's decisions about entities, as the journal holds them and as a run applies them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from lumen_pipeline.core.rows.entities import EntityKind
from lumen_pipeline.entities.mentions import Candidate, Link, entity_id_of, name_key
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.journal import Entry

AREA = "entity"


class Target(BaseModel):
    """An entity as the user saw it. Older evidence can change its id, and then its name still finds it."""

    model_config = ConfigDict(frozen=True)

    entity_id: str
    name: str
    kind: EntityKind


class Decision(BaseModel):
    model_config = ConfigDict(frozen=True)

    verb: Literal["rename", "merge", "split"]
    targets: list[Target]
    """The entity, and for a merge those that join it."""
    names: list[str] = []
    """The new name, or for a split the names that leave."""

    @classmethod
    def of(cls, entry: Entry) -> "Decision":
        try:
            return cls(verb=entry.kind.partition(".")[2], **entry.body)  # type: ignore[arg-type]
        except (ValidationError, TypeError):
            raise LumenError(f"the journal's entry {entry.entry_id} is damaged: restore or delete its line") from None

    @property
    def kind(self) -> str:
        return f"{AREA}.{self.verb}"

    @property
    def body(self) -> dict[str, object]:
        return self.model_dump(exclude={"verb"})


@dataclass(slots=True)
class Resolution:
    """The entities, and the link of each claim by its id."""

    entities: list[Candidate]
    links: dict[str, Link]
    dormant: list[str] = field(default_factory=list)
    """The ids of the decisions whose entities the evidence no longer shows. They apply again when it does."""

    def apply(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            decision = Decision.of(entry)
            entity, *others = map(self._find, decision.targets)
            if entity and decision.verb == "rename":
                entity.name, entity.names = decision.names[0], entity.all_names
            elif entity and decision.verb == "split":
                self._split(entity, decision.names, entity_id_of("split", entry.entry_id))
            elif entity and any(others):
                self._merge(entity, [other for other in others if other and other is not entity])
            else:
                self.dormant.append(entry.entry_id)

    def _find(self, target: Target) -> Candidate | None:
        alike = [each for each in self.entities if each.kind == target.kind]
        found = (
            [each for each in alike if each.entity_id == target.entity_id]
            or [each for each in alike if each.name.casefold() == target.name.casefold()]
            or [each for each in alike if target.name.casefold() in map(str.casefold, each.names)]
        )
        return found[0] if len(found) == 1 else None

    def _merge(self, entity: Candidate, others: Sequence[Candidate]) -> None:
        entity.names += [name for other in others for name in other.all_names]
        self.entities = [each for each in self.entities if each not in others]
        moved = {key: link for key, link in self.links.items() if link.entity in others}
        self.links |= {key: Link(entity, link.name, link.is_sure) for key, link in moved.items()}

    def _split(self, entity: Candidate, names: Sequence[str], entity_id: str) -> None:
        leaving = set(map(name_key, names))
        if not (staying := [name for name in entity.all_names if name_key(name) not in leaving]):
            return
        new = Candidate(entity_id, "person" if entity.kind == "user" else entity.kind, names[0], list(names))
        entity.name, entity.names = staying[0], staying
        self.entities.append(new)
        for key, link in self.links.items():
            if link.entity is entity and name_key(link.name) in leaving:
                self.links[key] = Link(new, link.name, link.is_sure)
