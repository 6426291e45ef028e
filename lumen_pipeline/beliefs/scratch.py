"""A belief store in memory."""

from collections.abc import Callable, Sequence
from datetime import datetime

from lumen_pipeline.beliefs.bulk import bulk
from lumen_pipeline.beliefs.changes import Change, apply
from lumen_pipeline.beliefs.decisions import Decision
from lumen_pipeline.beliefs.editing import BeliefStore, Outcome
from lumen_pipeline.beliefs.frames import builtin_frames
from lumen_pipeline.beliefs.graph import Graph
from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.errors import LumenError


class ScratchStore(BeliefStore):
    """It starts empty and touches no home. `export("lm")` is the way to keep it."""

    def __init__(self, *, clock: Callable[[], datetime] = utc_now) -> None:
        super().__init__(Graph(builtin_frames()), clock)

    def decide(self, verb: str, changes: Sequence[Change]) -> Outcome:
        last = self.decisions[-1].entry_id if self.decisions else ""
        decision = Decision(content_hash(last, verb, self.now()), verb, self.now(), changes)
        return self._adopt(verb, decision, self.graph.copy(), [decision], [*self.decisions, decision])

    def withdraw(self, decision: Decision) -> Outcome:
        rest = [each for each in self.decisions if each is not decision]
        try:
            return self._adopt("undo", decision, Graph(builtin_frames()), rest, rest)
        except LumenError as error:
            raise LumenError(f"a later decision needs this one: {error}") from None

    def _adopt(
        self, verb: str, decision: Decision, draft: Graph, todo: Sequence[Decision], standing: Sequence[Decision]
    ) -> Outcome:
        with bulk():
            for each in todo:
                for change in each.changes:
                    apply(draft, change, each.at)
            shifts = self.shifts(self.graph, draft)
        self.graph, self.decisions = draft, standing
        return Outcome(verb, decision.entry_id, shifts)
