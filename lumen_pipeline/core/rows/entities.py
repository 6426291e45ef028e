"""The people, projects and things that claims are about."""

from dataclasses import dataclass
from typing import Annotated, Literal

EntityKind = Literal["user", "person", "project", "thing"]


@dataclass(frozen=True, slots=True)
class Entity:
    """The user, or one of their people, projects or things."""

    entity_id: Annotated[str, "Made from what it was first called, so a new name does not change it."]
    name: Annotated[str, "Its current name."]
    kind: Annotated[EntityKind, "user, person, project or thing. A pet is a thing."]


@dataclass(frozen=True, slots=True)
class EntityName:
    """A name that an entity goes by."""

    entity_id: Annotated[str, "The entity."]
    name: Annotated[str, "Its name, another spelling, a former name, or a description such as 'my son' or 'the app'."]


@dataclass(frozen=True, slots=True)
class Attachment:
    """The entity that a claim is about."""

    claim_id: Annotated[str, "The claim."]
    entity_id: Annotated[str, "The entity."]
    scope: Annotated[str | None, "project:ID or person:ID, if it is surely about that one and not the user."]
