"""The entities stage as its asset calls it, and the claims with their entities for the stages after it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from lumen_pipeline.core.rows.claims import Claim, VoiceSpan
from lumen_pipeline.core.rows.columns import replaced
from lumen_pipeline.core.rows.entities import Attachment, Entity, EntityName
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.entities.decisions import Resolution
from lumen_pipeline.entities.mentions import Corpus, Link
from lumen_pipeline.entities.people import People
from lumen_pipeline.entities.projects import Projects
from lumen_pipeline.store.journal import Entry


@dataclass(frozen=True, slots=True)
class EntityRows:
    entities: list[Entity]
    names: list[EntityName]
    attachments: list[Attachment]
    dormant: list[str]
    """The ids of the decisions that have no effect now."""


def find_entities(
    messages: Sequence[Message],
    voices: Sequence[VoiceSpan],
    claims: Sequence[Claim],
    decisions: Sequence[Entry],
    user: str,
    accounts: Collection[str] = (),
) -> EntityRows:
    """Return the entities that the evidence shows, after the user's decisions, and the one that each claim is about.

    `accounts` are the names that exports give their owner.
    """
    corpus = Corpus(messages, voices, claims, user)
    people = People(corpus, accounts)
    projects = Projects(corpus, people)
    links = {claim.claim_id: _link(claim, people, projects) for claim in corpus.claims}
    found = (people.user, *(link.entity for link in links.values()), *people.mentioned(), *projects.given())
    resolution = Resolution(list(dict.fromkeys(found)), links)
    resolution.apply(decisions)
    entities = sorted(resolution.entities, key=lambda each: each.entity_id)
    return EntityRows(
        [Entity(each.entity_id, each.name, each.kind) for each in entities],
        [EntityName(each.entity_id, name) for each in entities for name in each.all_names],
        [Attachment(key, link.entity.entity_id, _scope(link)) for key, link in resolution.links.items()],
        resolution.dormant,
    )


def with_entities(
    claims: Sequence[Claim], extracted: Sequence[Claim], entities: Sequence[Entity], attachments: Sequence[Attachment]
) -> list[Claim]:
    """Return the claims with their entities, whose names become their subjects.

    A claim that the user has ruled on may no longer be extracted. It takes the entity of one whose quote overlaps its
    own, else the one that its subject names, else the user.
    """
    attached, by_id = {row.claim_id: row for row in attachments}, {row.entity_id: row for row in entities}
    by_name = {row.name.casefold(): row for row in entities}
    user, in_message = next(row for row in entities if row.kind == "user"), defaultdict(list)
    for claim in extracted:
        in_message[claim.message_key].append(claim)

    def overlapping(claim: Claim) -> Attachment | None:
        beside = in_message[claim.message_key]
        found = (c for c in beside if c.quote_start < claim.quote_end and claim.quote_start < c.quote_end)
        return next((attached[each.claim_id] for each in found), None)

    def attach(claim: Claim) -> Claim:
        row = attached.get(claim.claim_id) or overlapping(claim)
        entity = by_id[row.entity_id] if row else by_name.get(claim.subject.casefold(), user)
        scope = row.scope if row else None
        return replaced(
            claim, subject=entity.name, written_subject=claim.subject, entity_id=entity.entity_id, scope=scope
        )

    return list(map(attach, claims))


def project_scopes(entities: Sequence[Entity], names: Sequence[EntityName]) -> dict[str, str]:
    """Return the scope of each project, by each of its case-folded names."""
    projects = {row.entity_id for row in entities if row.kind == "project"}
    return {row.name.casefold(): f"project:{row.entity_id}" for row in names if row.entity_id in projects}


def _link(claim: Claim, people: People, projects: Projects) -> Link:
    """Return what the claim is about. Who does what in a project is a fact about the project."""
    person = people.link(claim)
    project = None if person and claim.frame != "project" else projects.link(claim)
    return project or person or Link(people.speaker(claim.speaker), claim.speaker)


def _scope(link: Link) -> str | None:
    entity = link.entity
    return f"{entity.kind}:{entity.entity_id}" if link.is_sure and entity.kind in ("person", "project") else None
