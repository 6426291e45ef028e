"""Lay out a page so that it says each thing once: where things stand, how they developed, and what is open."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from typing import NamedTuple

from lumen_pipeline.core.times import local_day
from lumen_pipeline.synthesis.markup import day, month
from lumen_pipeline.synthesis.outline import Entry, Outline, Pair

GROUP_LENGTH = 25  # the rest of a group follows what is open, so the top of a page stays short
POINTER_WORDS = 6
UNGROUPED = 5  # so few lines need no headings

OPEN_LEADS = {"undecided": "Undecided", "suspect": "In doubt", "faded": "May be out of date"}
# A statement says all that a shorter one does if it goes on from it with one of these.
CONTINUATIONS = frozenset({"and", "at", "because", "for", "from", "in", "on", "since", "with"})


@dataclass(frozen=True, slots=True)
class Cited:
    """A sentence of an LLM's prose, and the beliefs that it rests on."""

    text: str
    entries: tuple[Entry, ...]


Prose = Sequence[Sequence[Cited]]  # paragraphs


class Line(NamedTuple):
    """An item of a list."""

    entry: Entry
    lead: str = ""
    """What stands before it in bold. If it is a date, `dated` is False."""
    nested: bool = False
    dated: bool = True
    pointer: str = ""
    """What stands in place of the statement, because the page has that elsewhere."""
    repeats: tuple[Entry, ...] = ()
    """Beliefs that say no more than this one. They are only cited."""


@dataclass(frozen=True, slots=True)
class Group:
    """A list under a heading, which may link to another page."""

    title: str
    lines: Sequence[Line]
    path: str = ""


@dataclass(frozen=True, slots=True)
class Layout:
    standing: Sequence[Group]
    developed: Sequence[Line]
    open: Sequence[Line]
    more: Sequence[Group]


def lay_out(
    outline: Outline, group_of: Callable[[Entry], tuple[int, str]], essential: Container[str], is_grouped: bool
) -> Layout:
    """Sort a page's beliefs into its parts. `group_of` gives the number and the title of a belief's group."""

    def tier(entry: Entry) -> tuple[bool, bool]:
        return entry.id not in essential, entry.standing != "firm"

    def newest_first(lines: Sequence[Line]) -> list[Line]:
        return sorted(sorted(lines, key=lambda line: line.entry.last, reverse=True), key=lambda line: tier(line.entry))

    contested = {entry.id for pair in outline.tensions for entry in (pair.earlier, pair.later)}
    current = [entry for entry in outline.entries if entry.current and entry.id not in contested]
    stands = [entry for entry in current if entry.standing not in OPEN_LEADS]
    lines = _folded(sorted(stands, key=tier))
    groups: dict[tuple[int, str], list[Line]] = defaultdict(list)
    for line in lines:
        groups[group_of(line.entry) if is_grouped or len(lines) > UNGROUPED else (0, "")].append(line)
    ordered = [(key[1] if is_grouped or len(groups) > 1 else "", groups[key]) for key in sorted(groups)]
    doubts = [
        Line(entry, lead)
        for standing, lead in OPEN_LEADS.items()
        for entry in sorted((e for e in current if e.standing == standing), key=lambda entry: entry.last, reverse=True)
    ]
    open_lines = [*tension_lines(outline.tensions), *doubts]
    places = {entry.id: "above" for entry in stands} | {line.entry.id: "below" for line in open_lines}
    places |= {line.entry.id: "below" for _, rows in ordered for line in rows[GROUP_LENGTH:]}
    return Layout(
        [Group(title, _with_nuances(newest_first(rows[:GROUP_LENGTH]), outline.nuances)) for title, rows in ordered],
        list(_development(outline, places)),
        open_lines,
        [Group(title, newest_first(rows[GROUP_LENGTH:])) for title, rows in ordered if len(rows) > GROUP_LENGTH],
    )


def tension_lines(tensions: Sequence[Pair]) -> list[Line]:
    """Return each contested belief with its rivals under it. One that has been said already is only pointed at."""
    counts = Counter(entry.id for pair in tensions for entry in (pair.earlier, pair.later))
    blocks: dict[str, list[Line]] = {}
    for pair in tensions:
        head, rival = pair.earlier, pair.later
        leads = ("Unresolved", "Against that")
        if counts[rival.id] > counts[head.id]:
            head, rival = rival, head
        elif pair.contradiction and pair.contradiction.kind == "possible":
            leads = ("Possibly changed", "Said later")
        elif pair.contradiction and pair.contradiction.resolution == "held":
            leads = ("Better supported", "Against that")
        blocks.setdefault(head.id, [Line(head, leads[0])]).append(Line(rival, leads[1], nested=True))
    said: set[str] = set()
    lines = []
    for line in (line for block in blocks.values() for line in block):
        pointer = f"The {_pointer(line.entry, 'above')}" if line.entry.id in said else ""
        lines.append(Line(line.entry, line.lead, line.nested, not pointer, pointer))
        said.add(line.entry.id)
    return lines


def timeline_groups(events: Sequence[Entry], changes: Sequence[Pair], zone: tzinfo) -> list[Group]:
    """Return the events and changes by month, the newest first. A change has what it replaced under it."""
    listed = {entry.id: entry for entry in (*events, *(pair.later for pair in changes))}
    replaced = defaultdict(list)
    for pair in sorted(changes, key=lambda pair: pair.earlier.first):
        entry = pair.earlier
        pointer = f"The {_pointer(entry, 'of ' + day(entry.belief.valid_from, zone))}" if entry.id in listed else ""
        replaced[pair.later.id].append(Line(entry, "Before", True, not pointer, pointer))
    months: dict[str, list[Line]] = defaultdict(list)
    for entry in sorted(listed.values(), key=lambda entry: (entry.belief.valid_from, entry.first), reverse=True):
        said = local_day(entry.belief.valid_from, zone)
        months[month(said)] += [Line(entry, said.isoformat(), dated=False), *replaced[entry.id]]
    return [Group(title, lines) for title, lines in months.items()]


def _pointer(entry: Entry, where: str) -> str:
    """Name a line by its opening words, which are enough to find it and too few to say it again."""
    words = entry.belief.statement.split()
    return f"line {where} that begins “{' '.join(words[: min(POINTER_WORDS, len(words) - 1)]).rstrip(',:;')}…”"


def _folded(entries: Sequence[Entry]) -> list[Line]:
    """Return a line for each entry, except for one that another of the same entity and standing says in full."""
    keys = {entry.id: (entry.belief.entity_id, entry.standing, *entry.words) for entry in entries}
    fullest: dict[tuple[str | None, ...], str] = {}
    holders = {}
    for belief_id, key in sorted(keys.items(), key=lambda item: -len(item[1])):
        holder = holders[belief_id] = fullest.setdefault(key, belief_id)
        for length, word in enumerate(key):
            if word in CONTINUATIONS:
                fullest.setdefault(key[:length], holder)
    repeats: dict[str, tuple[Entry, ...]] = {}
    for entry in entries:
        if (holder := holders[entry.id]) != entry.id:
            repeats[holder] = (*repeats.get(holder, ()), entry)
    return [Line(entry, repeats=repeats.get(entry.id, ())) for entry in entries if holders[entry.id] == entry.id]


def _with_nuances(lines: Sequence[Line], nuances: Sequence[Pair]) -> list[Line]:
    """Move a belief that qualifies another of these lines under it."""
    blocks = {line.entry.id: [line] for line in lines}
    for pair in nuances:
        if pair.earlier.id in blocks and len(blocks.get(pair.later.id, ())) == 1:
            (line,) = blocks.pop(pair.later.id)
            blocks[pair.earlier.id].append(Line(line.entry, "And yet", nested=True, repeats=line.repeats))
    return [line for block in blocks.values() for line in block]


def _development(outline: Outline, places: Mapping[str, str]) -> Iterator[Line]:
    """Yield each line of beliefs that replaced one another, from the oldest. `places` are those told elsewhere."""
    entries = {entry.id: entry for entry in outline.entries if not entry.current}
    entries |= {entry.id: entry for pair in outline.changes for entry in (pair.earlier, pair.later)}
    threads = defaultdict(list)
    for entry in sorted(entries.values(), key=lambda entry: (entry.current, entry.belief.valid_from, entry.first)):
        last, passed = entry, {entry.id}
        while (successor := entries.get(last.belief.superseded_by or "")) and successor.id not in passed:
            last = successor
            passed.add(last.id)
        threads[last.id].append(entry)
    for thread in threads.values():
        for step, entry in enumerate(thread):
            pointer = f"Replaced by the {_pointer(entry, places[entry.id])}" if entry.id in places else ""
            yield Line(entry, month(local_day(entry.belief.valid_from, outline.zone)), step > 0, False, pointer)
