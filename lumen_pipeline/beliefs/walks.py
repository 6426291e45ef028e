"""Walks over a directed graph. None recurses, and each visits a node once, however many paths lead to it."""

from collections import deque
from collections.abc import Callable, Iterable

from lumen_pipeline.errors import LumenError

Neighbours = Callable[[str], Iterable[str]]


class CycleError(LumenError):
    def __init__(self, member: str) -> None:
        super().__init__(f"{member} would derive from itself")
        self.member = member


def reach(starts: Iterable[str], neighbours: Neighbours) -> dict[str, int]:
    """Each node that the starts lead to, with its fewest hops, nearest first. The starts are left out."""
    hops = dict.fromkeys(starts, 0)
    queue = deque(hops)
    while queue:
        here = queue.popleft()
        for there in neighbours(here):
            if there not in hops:
                hops[there] = hops[here] + 1
                queue.append(there)
    return {name: distance for name, distance in hops.items() if distance}


def parents_first(names: Iterable[str], parents: Neighbours) -> list[str]:
    """Each name after those of its parents that are among the names, and otherwise in the order given."""
    waiting = dict.fromkeys(names, False)  # True while it is on the stack
    ordered = []
    for start in list(waiting):
        if start not in waiting:
            continue
        waiting[start] = True
        stack = [(start, iter(parents(start)))]
        while stack:
            for parent in stack[-1][1]:
                if parent in waiting:
                    if waiting[parent]:
                        raise CycleError(parent)
                    waiting[parent] = True
                    stack.append((parent, iter(parents(parent))))
                    break
            else:
                ordered.append(stack.pop()[0])
                del waiting[ordered[-1]]
    return ordered
