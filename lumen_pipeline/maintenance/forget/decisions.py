"""What is left of the user's decisions once something is forgotten."""

from collections.abc import Sequence
from dataclasses import astuple, replace

from lumen_pipeline.beliefs import decisions as about_beliefs
from lumen_pipeline.beliefs.changes import Change
from lumen_pipeline.beliefs.model import Document, Node, Record
from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.journal import UNDO, Entry
from lumen_pipeline.store.screen import Screen
from lumen_pipeline.topics import decisions as about_topics


def screen_entries(entries: Sequence[Entry], screen: Screen, removed: set[str]) -> list[Entry]:
    """Each loses the parts that are about, or echo, what is forgotten. Undone ones count too: they hold text."""
    gone = set(removed)
    kept: dict[str, Entry] = {}
    for entry in entries:
        area = entry.kind.partition(".")[0]
        if entry.kind == UNDO:
            left = entry if entry.body["entry_id"] in kept else None
        elif area == about_topics.AREA:
            left = _topic_entry(entry, screen)
        elif area == about_beliefs.AREA:
            left = _belief_entry(entry, screen, gone)
        else:
            rests_on_it = not gone.isdisjoint(entry.body.get("message_keys", ()))
            left = None if rests_on_it or screen.echoes_within(entry.body) else entry
        if left:
            kept[entry.entry_id] = left
    return list(kept.values())


def _topic_entry(entry: Entry, screen: Screen) -> Entry | None:
    decision = about_topics.Decision.of(entry)
    label = "" if screen.echoes(decision.label) else decision.label
    keywords = [word for word in decision.keywords if not screen.echoes(word)]
    if decision.topic_id in screen.topics or (decision.verb == "rename" and not label):
        return None
    left = decision.model_copy(update={"label": label, "keywords": keywords})
    return entry if left == decision else replace(entry, body=left.body)


def _belief_entry(entry: Entry, screen: Screen, gone: set[str]) -> Entry | None:
    """`gone` holds message keys and ids, and gains those of what this entry declared and now loses."""
    try:
        decision = about_beliefs.read_body(entry.entry_id, entry.kind.partition(".")[2], entry.at, entry.body)
    except (LumenError, KeyError, TypeError, ValueError, AttributeError):
        raise LumenError(f"the journal's entry {entry.entry_id} is damaged: restore or delete its line") from None
    anchors = {name: [one for one in found if one.message_key not in gone] for name, found in decision.anchors.items()}
    gone.update(name for name, found in anchors.items() if not found)
    changes = [_change(change, screen, gone) for change in decision.changes]
    # The changes of one decision stand or fall together: half a correction would say something else.
    if any(change is None for change in changes):
        for document in (change.document for change in decision.changes if change.document):
            gone.update([record.id for record in document.records], [node.id for node in document.beliefs])
        return None
    # An id that the user chose can be text too.
    veiled = [
        about_beliefs.renamed(change, lambda name: _veiled(name, gone)) if _names(change, gone) else change
        for change in filter(None, changes)
    ]
    left = replace(decision, changes=veiled, anchors={name: found for name, found in anchors.items() if found})
    return entry if left == decision else replace(entry, body=about_beliefs.write_body(left))


def _change(change: Change, screen: Screen, gone: set[str]) -> Change | None:
    if change.target in gone or change.other in gone or screen.echoes(change.content or ""):
        return None
    if change.document:
        document = _document(change.document, screen, gone)
        return None if document == Document() else replace(change, document=document)
    return replace(change, reason=screen.trimmed(change.reason))


def _document(document: Document, screen: Screen, gone: set[str]) -> Document:
    """A declared belief that rested on the forgotten alone is a conclusion from it, and goes. Others become suspect."""
    items: list[Record | Node] = [*document.records, *document.beliefs]
    for item in items:
        if screen.names("declared", item.id) or screen.echoes_within(_own_words(item)):
            gone.add(item.id)
    waiting = [node for node in document.beliefs if node.latest.sources]
    while fallen := [node.id for node in waiting if node.id not in gone and gone.issuperset(node.latest.sources)]:
        gone.update(fallen)
    return replace(
        document,
        records=[record for record in document.records if record.id not in gone],
        beliefs=[node for node in document.beliefs if node.id not in gone],
        bridges=[bridge for bridge in document.bridges if not screen.echoes_within(astuple(bridge))],
        entities=[names for names in document.entities if not screen.echoes_within(names)],
        correlations=[pair for pair in document.correlations if gone.isdisjoint(pair[:2])],
        retractions=[(name, screen.trimmed(why)) for name, why in document.retractions if name not in gone],
        queries=[
            query
            for query in document.queries
            if query.target not in gone and not screen.echoes(f"{query.name}\n{query.where}")
        ],
        missing=document.missing - gone,
    )


def _own_words(item: Record | Node) -> list[str | None]:
    notes = [event.note for event in item.events]
    if isinstance(item, Record):
        return [item.id, item.content, item.conversation, *notes]
    evidence = [one for version in item.versions if version.composition for one in version.composition.evidence]
    names = [name for one in evidence for name in (one.id, one.witness)]
    return [item.id, item.subject, *(version.content for version in item.versions), *names, *notes]


def _names(change: Change, gone: set[str]) -> bool:
    return not gone.isdisjoint(about_beliefs.named_by(change))


def _veiled(name: str, gone: set[str]) -> str:
    return f"forgotten-{content_hash(name, length=6)}" if name in gone else name
