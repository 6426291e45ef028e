"""What an LLM is told of a page. Bands and labels are left out, so that only a change of beliefs asks for new prose."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, tzinfo

from lumen_pipeline.core.times import local_day
from lumen_pipeline.models.llm.task import Item, Line
from lumen_pipeline.synthesis.markup import month
from lumen_pipeline.synthesis.outline import FRAME_ORDER, Entry, Outline

# With the prompt and the reply, this fits the smallest context that the settings allow. The page lists every belief.
MOST_BYTES = 5400
FACT_BYTES = 55  # besides the statement
MOST_PAIRS = 6


@dataclass(frozen=True, slots=True)
class Fact:
    entry: Entry
    successor: int | None
    opponents: tuple[int, ...]
    zone: tzinfo

    @property
    def origins(self) -> tuple[str, ...]:
        return tuple(claim.message_key for claim in self.entry.claims)

    @property
    def sentence(self) -> str:
        """For whoever checks prose against it."""
        belief = self.entry.belief
        ended = f", and no longer so since {_day(belief.valid_to, self.zone)}" if belief.valid_to else ""
        contested = ", in conflict with another fact and not settled" if self.opponents else ""
        return f"{belief.statement} (Said on {_day(belief.valid_from, self.zone)}{ended}{contested}.)"


def facts_of(outline: Outline) -> dict[int, Fact]:
    """By number, in the order of saying."""
    chosen: dict[str, Entry] = {}
    room = MOST_BYTES
    for group in _by_importance(outline):
        new = {entry.belief.belief_id: entry for entry in group if entry.belief.belief_id not in chosen}
        size = sum(len(entry.belief.statement.encode()) + FACT_BYTES for entry in new.values())
        if size <= room and all(map(_is_firm, group)):
            chosen |= new
            room -= size
    ordered = sorted(chosen.values(), key=lambda entry: entry.first)
    numbers = {entry.belief.belief_id: number for number, entry in enumerate(ordered, start=1)}
    sides = [(pair.earlier.belief.belief_id, pair.later.belief.belief_id) for pair in outline.tensions]
    against = [(numbers[a], numbers[b]) for a, b in sides if a in numbers and b in numbers]
    return {
        number: Fact(
            entry,
            numbers.get(entry.belief.superseded_by or ""),
            tuple(sorted(a + b - number for a, b in against if number in (a, b))),
            outline.zone,
        )
        for number, entry in enumerate(ordered, start=1)
    }


def question_for(facts: dict[int, Fact]) -> Item:
    origins = {key for fact in facts.values() for key in fact.origins}
    return Item({"facts": [_line(number, fact) for number, fact in facts.items()]}, tuple(sorted(origins)))


def _by_importance(outline: Outline) -> Iterator[tuple[Entry, ...]]:
    """Both sides of a tension come in together or not at all, and neither comes in alone."""
    contested = {entry.belief.belief_id for pair in outline.tensions for entry in (pair.earlier, pair.later)}
    tensions = outline.tensions[:MOST_PAIRS]
    yield from ((pair.earlier, pair.later) for pair in tensions)
    changes = [pair for pair in outline.changes if pair.later.belief.belief_id not in contested]
    yield from ((pair.earlier, pair.later) for pair in changes[:MOST_PAIRS])
    rest = [entry for entry in outline.entries if entry.current and entry.belief.belief_id not in contested]
    rest.sort(key=lambda entry: entry.first, reverse=True)
    rest.sort(key=lambda entry: (-entry.belief.witnesses, FRAME_ORDER.get(entry.belief.frame, 2)))
    yield from ((entry,) for entry in rest)


def _is_firm(entry: Entry) -> bool:
    """Prose would hide the marks that the others carry on the page, and what was declared has no claim to cite."""
    return entry.belief.origin in ("stated", "summary") and entry.belief.state != "suspect"


def _line(number: int, fact: Fact) -> Line:
    belief = fact.entry.belief
    line: dict[str, object] = {"n": number, "fact": belief.statement, "said": _day(belief.valid_from, fact.zone)}
    if not fact.entry.current:
        line["replaced_by"] = fact.successor or "a later fact"
    return line | ({"conflicts_with": fact.opponents} if fact.opponents else {})


def _day(moment: datetime, zone: tzinfo) -> str:
    day = local_day(moment, zone)
    return f"{day.day} {month(day)}"
