"""Belief stores that can be changed: a home, or a scratch store in memory. Both have the same methods."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from lumen_pipeline.beliefs.changes import Change, declare
from lumen_pipeline.beliefs.decisions import AREA, Decision, write_body
from lumen_pipeline.beliefs.editing import BeliefStore, Outcome, ScratchStore
from lumen_pipeline.beliefs.formation import apply_decisions
from lumen_pipeline.beliefs.graph import Graph
from lumen_pipeline.beliefs.model import Document
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.query.published import HomeView
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.journal import Journal

__all__ = ["BeliefStore", "HomeStore", "ScratchStore"]


class HomeStore(HomeView, BeliefStore):
    """A home's beliefs. A change goes to the journal, and is in the store and the pages when the call returns."""

    def __init__(self, home: str | Path | Home | None = None, *, clock: Callable[[], datetime] = utc_now) -> None:
        super().__init__(home if isinstance(home, Home) else Home.locate(home), clock)

    def now(self) -> datetime:
        """Return the real time. `clock` is only for decay, and the journal holds when things happened."""
        return utc_now()

    def decide(self, verb: str, changes: Sequence[Change]) -> Outcome:
        decision = self.draft(verb, [replace(each, document=self._checked(each.document)) for each in changes])
        self.refresh()
        if problem := apply_decisions(self.inputs, [*self.decisions, decision]).dormant.get(decision.entry_id):
            raise LumenError(problem)
        entry = Journal(self.home).append(f"{AREA}.{verb}", write_body(decision), decision.at)
        return self._publish(verb, entry.entry_id, self.graph)

    def withdraw(self, decision: Decision) -> Outcome:
        journal = Journal(self.home)
        for entry in journal.entries(AREA):
            if entry.entry_id == decision.entry_id:
                journal.undo(entry, utc_now())
        return self._publish("undo", decision.entry_id, self.graph)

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

    def _publish(self, verb: str, decision_id: str, before: Graph) -> Outcome:
        # Reading needs neither.
        from lumen_pipeline.reflection.tasks import reflection_tables
        from lumen_pipeline.steps.publishing import republish

        try:
            pages = republish(self.home, reflection_tables)
        except LumenError as error:
            raise LumenError(f"the decision is saved, and shows after the next `lumen run`: {error}") from None
        self.refresh()
        shifts = self.diff(before, self.graph)
        return Outcome(verb, decision_id, shifts, [*pages.written, *pages.removed], list(pages.warnings))
