"""Belief stores that can be changed. Each change is made whole or not at all, and can be undone."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from lumen_pipeline.beliefs.analysis.items import Item, item
from lumen_pipeline.beliefs.changes import Change, apply_change, members
from lumen_pipeline.beliefs.confidence import CEILING
from lumen_pipeline.beliefs.decisions import Decision, renamed
from lumen_pipeline.beliefs.frames import builtin_frames
from lumen_pipeline.beliefs.graph import Graph, gc_paused
from lumen_pipeline.beliefs.lm.reading import read_file, read_text
from lumen_pipeline.beliefs.model import RETIRED, Document, Node, Record, Version
from lumen_pipeline.beliefs.view import BeliefView
from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.errors import LumenError

DEFAULT_FRAME = "reasoning"


@dataclass(frozen=True, slots=True)
class ItemChange:
    """A record or belief that a decision added, removed or changed."""

    before: Item | None
    after: Item | None


@dataclass(frozen=True, slots=True)
class Outcome:
    """What a decision changed."""

    verb: str
    decision_id: str
    shifts: list[ItemChange]
    pages: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class BeliefStore(BeliefView, ABC):
    """The changes as methods. A subclass says where decisions are kept."""

    decisions: Sequence[Decision] = ()
    """Those that have not been undone, oldest first."""

    @abstractmethod
    def decide(self, verb: str, changes: Sequence[Change]) -> Outcome: ...

    @abstractmethod
    def withdraw(self, decision: Decision) -> Outcome: ...

    def now(self) -> datetime:
        """Return the time to give a new decision."""
        return self.clock()

    def load(self, path: str | Path) -> Outcome:
        """Load a .lm file."""
        return self._declare("load", read_file(Path(path).expanduser(), self.now(), self.graph))

    def declare(self, text: str) -> Outcome:
        """Load .lm text."""
        return self._declare("load", read_text(text, self.now(), graph=self.graph))

    def assert_record(self, name: str, content: str, frame: str = DEFAULT_FRAME) -> Outcome:
        return self._declare("assert", Document(records=[Record(name, frame, _checked_content(content), self.now())]))

    def believe(
        self, name: str, content: str, confidence: float, frame: str = DEFAULT_FRAME, sources: Sequence[str] = ()
    ) -> Outcome:
        now = self.now()
        version = Version(now, _checked_content(content), confidence, now, frame, self._sources(sources))
        return self._declare("believe", Document(beliefs=[Node(name, (version,))]))

    def retract(self, name: str, reason: str = "") -> Outcome:
        """Retract a record, a message or a conversation. All that rests on it turns suspect."""
        name = self._records(name)
        if all(self.graph.records[each].retraction for each in members(self.graph, name)):
            raise LumenError(f"{name} is already retracted")
        return self.decide("retract", [Change("retract", name, reason)])

    def contract(self, name: str, reason: str = "") -> Outcome:
        """Retract, remove the beliefs that rest on nothing else, and leave the others unsuspected."""
        return self.decide("contract", [Change("contract", self._records(name), reason)])

    def reinstate(self, name: str) -> Outcome:
        """Take back a retraction or a dispute."""
        name, graph = self.resolve(name), self.graph
        if not any(
            graph.records[n].retraction if n in graph.records else graph.beliefs[n].dispute
            for n in members(graph, name)
        ):
            raise LumenError(f"{name} is neither retracted nor disputed")
        outcome = self.decide("reinstate", [Change("reinstate", name)])
        if any(graph.beliefs[each].contraction for each in graph.descendants(members(graph, name))):
            outcome.warnings.append(f"what was contracted with it stays so until `recover {name}`")
        return outcome

    def recover(self, name: str) -> Outcome:
        """Recover a contracted belief, or all that can be under a record, a message or a conversation."""
        return self.decide("recover", [Change("recover", self.resolve(name))])

    def revise(
        self,
        name: str,
        content: str | None = None,
        confidence: float | None = None,
        sources: Sequence[str] | None = None,
    ) -> Outcome:
        """Reword a record; or assert a belief again, with whatever is given in place of what it had."""
        cited = None if sources is None else self._sources(sources)
        words = None if content is None else _checked_content(content)
        return self.decide("revise", [Change("revise", self._node_id(name), "", "", words, confidence, cited)])

    def confirm(self, name: str) -> Outcome:
        return self.decide("confirm", [Change("confirm", self.belief_id(name))])

    def dispute(self, name: str, reason: str = "", changed: bool = False) -> Outcome:
        """Dispute a belief. With `changed` it was true once, and tuning does not take it for a wrong extraction."""
        name = self.belief_id(name)
        if self.graph.beliefs[name].dispute:
            raise LumenError(f"{name} is already disputed")
        return self.decide("end" if changed else "dispute", [Change("dispute", name, reason)])

    def correct(self, name: str, content: str, changed: bool = False) -> Outcome:
        """Put the user's words in the place of a belief that was never true or, with `changed`, no longer is."""
        name = self.belief_id(name)
        old, now = self.graph.beliefs[name], self.now()
        if successor := old.latest.superseded_by:
            raise LumenError(f"{old.id} is superseded: correct its successor {successor}, or dispute it")
        version = Version(now, _checked_content(content), CEILING, now, old.latest.frame)
        new_id = "u" + content_hash("correction", old.id, content, now, length=15)
        new = Node(new_id, (version,), old.subject, old.decay, (("references", old.id),))
        changes = [Change("declare", document=Document(beliefs=[new])), Change("supersede", old.id, other=new.id)]
        return self.decide("correct", changes if changed else [*changes, Change("dispute", old.id)])

    def prefer(self, right: str, wrong: str) -> Outcome:
        """Resolve a tension: one side is true, and the other never was."""
        right, wrong = self._rivals(right, wrong)
        return self.decide("review", [Change("dispute", wrong), Change("confirm", right)])

    def supersede(self, old: str, new: str) -> Outcome:
        """Resolve a tension: things changed."""
        old, new = self._rivals(old, new)
        return self.decide("review", [Change("supersede", old, other=new)])

    def reconcile(self, one: str, other: str) -> Outcome:
        """Resolve a tension: both hold."""
        one, other = self._rivals(one, other)
        return self.decide("review", [Change("reconcile", one, other=other)])

    def undo(self, decision_id: str | None = None) -> Outcome:
        """Undo the decision whose id starts so, or else the last."""
        found = [each for each in self.decisions if decision_id and each.entry_id.startswith(decision_id)]
        found = list(self.decisions[-1:]) if decision_id is None else found
        if len(found) != 1:
            wrong = f"{decision_id} fits {len(found):,} decisions; `undo --list` shows them all"
            raise LumenError("there is no decision to undo" if decision_id is None else wrong)
        return self.withdraw(found[0])

    def diff(self, before: Graph, after: Graph) -> list[ItemChange]:
        """Return the records and beliefs that differ between two graphs."""
        clock, found = self.clock(), []
        names = [
            name for name in {**after.records, **before.records} if after.records.get(name) != before.records.get(name)
        ]
        for name in (*names, *{**after.beliefs, **before.beliefs}):
            old, new = (item(graph, name, clock) if name in graph else None for graph in (before, after))
            if old != new:
                found.append(ItemChange(old, new))
        return found

    def _declare(self, verb: str, document: Document) -> Outcome:
        own = {*document.missing, *(each.id for each in document.records), *(each.id for each in document.beliefs)}

        def rename(name: str) -> str:
            """Expand the short id of an extracted belief or a message. A misspelt name stays wrong."""
            try:
                found = name if name in own or name in self.graph else self._node_id(name)
            except LumenError:
                return name
            known = found in self.claims_of or (found in self.graph.records and self.graph.records[found].conversation)
            return found if known and (len(name) >= 6 or name in self.other_names) else name

        change = Change("declare", document=document)
        outcome = self.decide(verb, [renamed(change, rename) if self.other_names else change])
        return replace(outcome, warnings=[*document.warnings, *outcome.warnings])

    def _records(self, name: str) -> str:
        name = self.resolve(name)
        if name in self.graph.beliefs:
            raise LumenError(f"{name} is a belief: dispute it, or name one of its sources")
        return name

    def _sources(self, names: Sequence[str]) -> tuple[str, ...]:
        sources = tuple(dict.fromkeys(map(self._node_id, names)))
        for name in sources:
            if self.graph.status(name) in RETIRED:
                raise LumenError(f"{name} is {self.graph.status(name)}, so nothing new can rest on it")
        return sources

    def _rivals(self, one: str, other: str) -> tuple[str, str]:
        pair = self.belief_id(one), self.belief_id(other)
        if len({name for name in pair if self.graph.status(name) not in RETIRED}) < 2:
            raise LumenError("a tension is between two beliefs that are both held")
        return pair


class ScratchStore(BeliefStore):
    """A store in memory. It starts empty and touches no home; `export("lm")` is the way to keep it."""

    def __init__(self, *, clock: Callable[[], datetime] = utc_now) -> None:
        super().__init__(Graph(builtin_frames()), clock)

    def decide(self, verb: str, changes: Sequence[Change]) -> Outcome:
        last = self.decisions[-1].entry_id if self.decisions else ""
        decision = Decision(content_hash(last, verb, self.now()), verb, self.now(), changes)
        return self._commit(verb, decision, self.graph.copy(), [decision], [*self.decisions, decision])

    def withdraw(self, decision: Decision) -> Outcome:
        rest = [each for each in self.decisions if each is not decision]
        try:
            return self._commit("undo", decision, Graph(builtin_frames()), rest, rest)
        except LumenError as error:
            raise LumenError(f"a later decision needs this one: {error}") from None

    def _commit(
        self, verb: str, decision: Decision, draft: Graph, todo: Sequence[Decision], decisions: Sequence[Decision]
    ) -> Outcome:
        with gc_paused():
            for each in todo:
                for change in each.changes:
                    apply_change(draft, change, each.at)
            shifts = self.diff(self.graph, draft)
        self.graph, self.decisions = draft, decisions
        return Outcome(verb, decision.entry_id, shifts)


def _checked_content(content: str) -> str:
    if not content.strip():
        raise LumenError("the content cannot be blank")
    return content.encode(errors="replace").decode()  # a terminal in another encoding gives lone surrogates
