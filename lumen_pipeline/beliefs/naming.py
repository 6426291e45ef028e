"""From what a user types to an id."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from datetime import tzinfo
from itertools import islice, takewhile

from lumen_pipeline.beliefs.changes import conversations
from lumen_pipeline.beliefs.graph import Graph
from lumen_pipeline.core.times import local_day
from lumen_pipeline.errors import LumenError

CANDIDATES_SHOWN = 6


def resolve(
    graph: Graph, name: str, other_names: Mapping[str, Sequence[str]], zone: tzinfo, beliefs_only: bool = False
) -> str:
    """An id or a conversation's key; else one of the other names, such as a former id; else the start of an id."""
    if name in graph or name in graph.index(conversations):
        return name
    found = [each for each in other_names.get(name, ()) if each in graph or each in graph.index(conversations)]
    if not found and name:
        ids = graph.index(_sorted_ids)
        found = list(takewhile(lambda each: each.startswith(name), islice(ids, bisect_left(ids, name), None)))
        found = found or sorted({each for old, new in other_names.items() if _is_former(old, name) for each in new})
        found = [each for each in found if each in graph.beliefs or not beliefs_only]
    if len(found) == 1:
        return found[0]
    if not found:
        raise LumenError(f"{'no belief' if beliefs_only else 'nothing'} is called {name}")
    listed = ", ".join(f"{each} ({_described(graph, each, zone)})" for each in found[:CANDIDATES_SHOWN])
    raise LumenError(f"{name} fits {len(found):,} ids: {listed}{', ...' if len(found) > CANDIDATES_SHOWN else ''}")


def _sorted_ids(graph: Graph) -> list[str]:
    return sorted({*graph.records, *graph.beliefs, *graph.index(conversations)})


def _is_former(old: str, start: str) -> bool:
    """Listings show eight characters of an id. Fewer could be the start of any source's own ids."""
    return len(start) >= 8 and old.startswith(start)


def _described(graph: Graph, name: str, zone: tzinfo) -> str:
    if name in graph.beliefs:
        return "belief"
    record = graph.records[name if name in graph else graph.index(conversations)[name][0]]
    kind = "conversation" if name not in graph else "message" if record.conversation else "record"
    return f"{kind} of {local_day(record.at, zone)}"
