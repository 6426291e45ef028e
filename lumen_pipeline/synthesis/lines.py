"""Write a page's list items and footnotes. They are most of its text, and a template takes five times as long."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from functools import cache

from lumen_pipeline.beliefs.model import DOUBT_REASONS
from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.core.text import counted
from lumen_pipeline.core.times import local_day
from lumen_pipeline.synthesis.layout import Line, Prose
from lumen_pipeline.synthesis.markup import month, quotation, render, text
from lumen_pipeline.synthesis.outline import Entry


class Wording:
    """The words for beliefs and dates, each worked out once however many pages show it."""

    def __init__(self, zone: tzinfo) -> None:
        self._zone = zone
        self._dates: dict[datetime, tuple[str, str]] = {}
        self._name = cache(text)
        self._statements: dict[str, str] = {}
        self._footnotes: dict[str, str] = {}

    def day(self, moment: datetime) -> str:
        return (self._dates.get(moment) or self._date(moment))[0]

    def month(self, moment: datetime) -> str:
        return (self._dates.get(moment) or self._date(moment))[1]

    def statement(self, entry: Entry) -> str:
        if entry.id not in self._statements:
            self._statements[entry.id] = text(entry.belief.statement)
        return self._statements[entry.id]

    def footnote(self, entry: Entry) -> str:
        if entry.id not in self._footnotes:
            self._footnotes[entry.id] = self._footnote(entry)
        return self._footnotes[entry.id]

    def _date(self, moment: datetime) -> tuple[str, str]:
        day = local_day(moment, self._zone)
        self._dates[moment] = day.isoformat(), month(day)
        return self._dates[moment]

    def _footnote(self, entry: Entry) -> str:
        belief = entry.belief
        parts = [
            "; ".join(map(self._source, entry.cited)) or f"Declared by you, {self.day(belief.last_confirmed_at)}",
            belief.band if entry.current else "ended",
        ]
        if belief.witnesses > 1 and entry.claims:
            parts.append(counted(belief.witnesses, "conversation"))
        if belief.origin == "declared" and entry.claims:
            parts.append("reworded by you")
        if belief.state == "suspect":
            parts.append(f"suspect: {DOUBT_REASONS[belief.doubt] if belief.doubt else 'a source is in doubt'}")
        return " · ".join([*parts, entry.id[:8] if entry.claims else text(entry.id)])

    def _source(self, claim: Claim) -> str:
        speaker = "from a summary" if claim.origin == "summary" else self._name(claim.speaker)
        by = f"confirmed by {speaker}" if claim.origin == "inferred" else speaker
        return f"{quotation(claim.quote)} — {by}, {'imported ' * claim.time_estimated}{self.day(claim.said_at)}"


@dataclass(slots=True)
class LineWriter:
    """Writes the lines of one page, and numbers its beliefs as they are first cited."""

    wording: Wording
    project_link: Callable[[Entry], str] = lambda _: ""
    """Returns a link to a belief's project, unless the reader knows which it is."""
    cited: dict[str, tuple[int, Entry]] = field(default_factory=dict)

    def cite(self, entries: Iterable[Entry]) -> str:
        return "".join(map(self._mark, entries))

    def items(self, lines: Iterable[Line]) -> str:
        return "".join(map(self._item, lines))

    def footnotes(self) -> str:
        return "".join([f"[^{number}]: {self.wording.footnote(entry)}\n" for number, entry in self.cited.values()])

    def _mark(self, entry: Entry) -> str:
        return f"[^{self.cited.setdefault(entry.id, (len(self.cited) + 1, entry))[0]}]"

    def _item(self, line: Line) -> str:
        entry, wording = line.entry, self.wording
        belief = entry.belief
        remarks = [wording.month(belief.last_confirmed_at)] if line.dated else []
        if not line.pointer:
            if belief.valid_to and line.lead != "Before":
                remarks.append(f"until {wording.month(belief.valid_to)}")
            if entry.standing == "unconfirmed":
                remarks.append("inferred" if belief.origin == "inferred" else "unconfirmed")
            if link := self.project_link(entry):
                remarks.append(link)
        lead = f"**{line.lead}:** " if line.lead else ""
        words = text(line.pointer) if line.pointer else wording.statement(entry)
        aside = f" *({', '.join(remarks)})*" if remarks else ""
        marks = self.cite((entry, *line.repeats)) if line.repeats else self._mark(entry)
        return f"{'  ' * line.nested}- {lead}{words}{aside}{marks}\n"


def overview_markdown(prose: Prose, zone: tzinfo) -> str:
    """Render prose with its own footnotes, for a page that has no others."""
    return render("overview.md.j2", prose=prose, lines=LineWriter(Wording(zone)))
