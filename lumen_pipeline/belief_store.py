"""Belief stores that can be changed: a home, or a scratch store in memory. Both have the same methods."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from duckdb import DuckDBPyConnection

from lumen_pipeline.beliefs.changes import Change, declare
from lumen_pipeline.beliefs.decisions import AREA, Decision, read_decisions, write_body
from lumen_pipeline.beliefs.editing import BeliefStore, Outcome, ScratchStore
from lumen_pipeline.beliefs.formation import BeliefInputs, apply_decisions
from lumen_pipeline.beliefs.frames import read_frames
from lumen_pipeline.beliefs.model import Document
from lumen_pipeline.beliefs.parts import DEFINITIONS, names_in
from lumen_pipeline.core.rows.beliefs import Alias
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.query.parts import ids_like, ids_titled, read_part
from lumen_pipeline.query.projects import has_table
from lumen_pipeline.query.published import HomeView
from lumen_pipeline.store.connection import opened
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.journal import Entry, Journal
from lumen_pipeline.store.parquet import from_arrow

if TYPE_CHECKING:
    from lumen_pipeline.steps.publishing import Upcoming
    from lumen_pipeline.store.publish import PlainTable
    from lumen_pipeline.synthesis.export import ExportReport

__all__ = ["BeliefStore", "HomeStore", "ScratchStore"]


class HomeStore(HomeView, BeliefStore):
    """A home's beliefs. A change goes to the journal, and is in the store and the pages when the call returns."""

    def __init__(self, home: str | Path | Home | None = None, *, clock: Callable[[], datetime] = utc_now) -> None:
        super().__init__(home if isinstance(home, Home) else Home.locate(home), clock)

    def now(self) -> datetime:
        """Return the real time. `clock` is only for decay, and the journal holds when things happened."""
        return utc_now()

    def decide(self, verb: str, changes: Sequence[Change]) -> Outcome:
        (decision_id,) = self._record(verb, [changes])
        return self._outcome(verb, decision_id, self._publish())

    def withdraw(self, decision: Decision) -> Outcome:
        self._record_undo({decision.entry_id})
        return self._outcome("undo", decision.entry_id, self._publish())

    def decide_each(self, verb: str, changes: Sequence[Change]) -> list[str]:
        """Make each change a decision, publish once, and return their ids. If one is refused, none is made.

        They stay apart in the journal, so that undoing or forgetting one leaves the others.
        """
        decision_ids = self._record(verb, [[change] for change in changes])
        self._publish()
        return decision_ids

    def undo_each(self, decision_ids: Collection[str]) -> None:
        """Undo the decisions with these whole ids, and publish once."""
        if not self._record_undo(decision_ids):
            raise LumenError("that is already undone")
        self._publish()

    def _record(self, verb: str, groups: Sequence[Sequence[Change]]) -> list[str]:
        """Check each group of changes as a decision, append them all to the journal, and return their ids."""
        checked = ([replace(each, document=self._checked(each.document)) for each in changes] for changes in groups)
        drafts = [self.draft(verb, changes) for changes in checked]
        self.refresh()
        # Drafts share the empty id.
        if problem := apply_decisions(self.inputs, [*self._applied, *drafts]).dormant.get(""):
            raise LumenError(problem)
        return [Journal(self.home).append(f"{AREA}.{verb}", write_body(each), each.at).entry_id for each in drafts]

    def _record_undo(self, decision_ids: Collection[str]) -> list[Entry]:
        journal = Journal(self.home)
        return [journal.undo(entry, utc_now()) for entry in journal.entries(AREA) if entry.entry_id in decision_ids]

    def _checked(self, document: Document | None) -> Document | None:
        """Check a new document strictly, since a replay forgives missing sources.

        Drop the home's own frames from it.
        """
        if document is None:
            return None
        ours = self.inputs.frames
        for frame in document.frames:
            if ours.get(frame.name, frame) != frame:
                location = document.locations.get(("frame", frame.name), frame.name)
                raise LumenError(f"{location}: claims are sorted into {frame.name}; change it in the home's frames.lm")
        declare(self.graph.copy(), document, self.now())
        return replace(document, frames=[frame for frame in document.frames if frame.name not in ours])

    def _publish(self) -> "ExportReport":
        # Reading does not need it.
        from lumen_pipeline.steps.amending import publish_decisions

        try:
            return publish_decisions(self.home, _reflection_tables)
        except LumenError as error:
            raise LumenError(f"the decision is saved, and shows after the next `lumen run`: {error}") from None

    def _outcome(self, verb: str, decision_id: str, pages: "ExportReport") -> Outcome:
        before = self.graph
        self.refresh()
        shifts = self.diff(before, self.graph)
        return Outcome(verb, decision_id, shifts, [*pages.written, *pages.removed], list(pages.warnings))


class PartialStore(HomeStore):
    """A home's beliefs, for changing only. It reads just the part of the graph around the names that it is given."""

    def __init__(self, home: str | Path | Home | None = None, *, clock: Callable[[], datetime] = utc_now) -> None:
        self._reached: set[str] = set()
        self._asked: set[str] = set()
        super().__init__(home, clock=clock)

    def resolve(self, name: str) -> str:
        self.include([name])
        return super().resolve(name)

    def belief_id(self, name: str) -> str:
        self.include([name])
        return super().belief_id(name)

    def refresh(self) -> None:
        self._asked.clear()  # a run may have given a name to another belief
        super().refresh()

    def withdraw(self, decision: Decision) -> Outcome:
        self.reach([decision.entry_id])
        return super().withdraw(decision)

    def include(self, names: Iterable[str]) -> None:
        """Read all that these names could stand for as ids."""
        if new := {name for name in names if name not in self._asked and name not in self.graph}:
            self._asked |= new
            self._read(lambda db: {key for name in new for key in ids_like(db, self.decisions, name)})

    def include_titled(self, words: str) -> None:
        self._read(lambda db: ids_titled(db, words))

    def reach(self, ids: Iterable[str]) -> bool:
        """Read the part around these ids too, and return True if any was new."""
        if new := set(ids) - self._reached:
            self._reached |= new
            self._read()
        return bool(new)

    def _record(self, verb: str, groups: Sequence[Sequence[Change]]) -> list[str]:
        changes = [change for group in groups for change in group]
        # A belief's messages are known only once it has been read, and may lead further.
        while self.reach(names_in(self.draft(verb, changes))):
            pass
        return super()._record(verb, groups)

    def _read(self, find: Callable[[DuckDBPyConnection], Iterable[str]] | None = None) -> None:
        """Read the part, widened by the ids that `find` returns. A store that lacks newer tables is read whole."""
        if not self.home.database.exists():
            return super()._read()
        self.decisions = read_decisions(self.home)
        # Any new declaration may use the frames of an earlier one.
        self._reached.update(name for each in self.decisions for name in names_in(each) if name == DEFINITIONS)
        if not (self._reached or find):
            return self._form(BeliefInputs(read_frames(self.home)), [], [])
        with opened(self.home) as db:
            if not has_table(db, "declared_conflicts"):
                return super()._read()
            self._reached.update(find(db) if find else ())
            part, inputs = read_part(self.home, db, self.decisions, self._reached)
            aliases = from_arrow(Alias, db.sql("FROM aliases").to_arrow_table())
        # It never shrinks, or an undo would seem to remove what its decision had linked.
        self._reached |= part.names
        return self._form(inputs, part.decisions, aliases)


def _reflection_tables(home: Home, upcoming: "Upcoming | None") -> "list[PlainTable]":
    # Slow to import, and many decisions do not concern it.
    from lumen_pipeline.reflection.tasks import reflection_tables

    return reflection_tables(home, upcoming)
