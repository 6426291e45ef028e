"""Turn a belief's words or a conversation's title into the id that the belief store takes."""

from itertools import chain
from typing import Literal

from lumen_pipeline.beliefs.view import BeliefView
from lumen_pipeline.cli.output import short_id
from lumen_pipeline.core.names import ambiguous, best_matches, in_quotes
from lumen_pipeline.core.times import local_day
from lumen_pipeline.errors import LumenError
from lumen_pipeline.query.published import HomeView

Kind = Literal["belief", "record", "conversation"]


def id_for(view: BeliefView, name: str, kinds: tuple[Kind, ...] = ("belief",)) -> str:
    """Return the id of the one thing of these kinds that the words fit, or raise if several do.

    An id, and a name that fits nothing, come back unchanged, for the store to resolve or refuse.
    """
    if _is_id(view, name):
        return name
    view.include_titled(name)
    graph = view.graph
    titles: dict[str, str] = {}
    notes: dict[str, str] = {}
    if "belief" in kinds:
        titles |= {key: node.latest.content for key, node in graph.beliefs.items()}
    if "record" in kinds:
        titles |= {key: record.content for key, record in graph.records.items() if not record.conversation}
    if "conversation" in kinds and isinstance(view, HomeView):
        for message in view.inputs.messages:
            if message.title and message.message_key in graph:
                titles[message.conversation_key] = message.title
                notes[message.conversation_key] = f"conversation of {local_day(message.said_at, view.zone)}"
    found = best_matches(name, titles)
    if len(found) > 1:
        notes |= {key: graph.status(key) for key in found if key in graph and graph.status(key) != "sound"}
        described = [
            f"{short_id(key)} {in_quotes(titles[key])}" + (f" ({notes[key]})" if key in notes else "") for key in found
        ]
        raise ambiguous(name, " or ".join(f"{kind}s" for kind in kinds), described)
    return found[0] if found else name


def _is_id(view: BeliefView, name: str) -> bool:
    try:
        view.resolve(name)
    except LumenError:
        ids = chain(view.graph.beliefs, view.graph.records)
        return name in view.other_names or any(each.startswith(name) for each in ids)
    return True
