"""A decision as a value, so that it can be applied now and again from the journal."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from lumen_pipeline.beliefs import agm
from lumen_pipeline.beliefs.declaring import declare
from lumen_pipeline.beliefs.graph import Graph
from lumen_pipeline.beliefs.model import Document
from lumen_pipeline.errors import LumenError

Verb = Literal[
    "declare", "retract", "contract", "reinstate", "recover", "revise", "dispute", "confirm", "supersede", "reconcile"
]


@dataclass(frozen=True, slots=True)
class Change:
    verb: Verb
    target: str = ""
    """A record, a belief or a conversation."""
    reason: str = ""
    other: str = ""
    """The belief that supersedes the target, or is reconciled with it."""
    content: str | None = None
    confidence: float | None = None
    sources: tuple[str, ...] | None = None
    document: Document | None = None


def apply(graph: Graph, change: Change, at: datetime) -> None:
    target = change.target
    match change.verb:
        case "declare":
            declare(graph, change.document or Document(), at)
        case "retract":
            agm.retract(graph, members(graph, target), change.reason, at)
        case "contract":
            agm.contract(graph, members(graph, target), change.reason, at)
        case "reinstate":
            agm.reinstate(graph, members(graph, target), at)
        case "recover" if target in graph.beliefs:
            agm.recover(graph, target, at)
        case "recover":
            agm.recover_under(graph, members(graph, target), at)
        case "dispute":
            agm.dispute(graph, target, change.reason, at)
        case "confirm":
            agm.confirm(graph, target, at)
        case "supersede":
            agm.supersede(graph, target, change.other, at)
        case "reconcile":
            agm.reconcile(graph, target, change.other)
        case "revise" if target in graph.records:
            if change.content is None or change.confidence is not None or change.sources is not None:
                raise LumenError(f"{target} is a record: it takes new content, and has no confidence or sources")
            agm.revise_record(graph, target, change.content, at)
        case "revise":
            agm.reassert(graph, target, at, change.content, change.confidence, change.sources)


def members(graph: Graph, target: str) -> list[str]:
    """The records of a conversation. A record or a belief stands for itself."""
    found = [target] if target in graph else graph.index(conversations).get(target)
    if not found:
        raise LumenError(f"nothing is called {target}")
    return found


def conversations(graph: Graph) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for record in graph.records.values():
        if record.conversation:
            found.setdefault(record.conversation, []).append(record.id)
    return found
