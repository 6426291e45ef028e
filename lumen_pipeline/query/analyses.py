"""The belief engine over a home, for reading."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from lumen_pipeline.beliefs.analysis.items import ranked
from lumen_pipeline.beliefs.analysis.support import Impact
from lumen_pipeline.beliefs.anchors import Anchor
from lumen_pipeline.beliefs.changes import Change
from lumen_pipeline.beliefs.decisions import Decision, named_by
from lumen_pipeline.beliefs.graph import GONE, Graph
from lumen_pipeline.beliefs.settling import settle
from lumen_pipeline.beliefs.view import BeliefView
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.query.connection import fetch
from lumen_pipeline.query.published import grounds_of, read_decisions, read_published
from lumen_pipeline.sql import script
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.journal import Journal


class HomeView(BeliefView):
    """The published claims under the journal, as they were when this was made or last refreshed."""

    def __init__(self, home: Home, clock: Callable[[], datetime] = utc_now) -> None:
        super().__init__(Graph({}), clock)
        self.home = home
        self.zone = home.zone()
        self._seen: object = None
        self.refresh()

    def refresh(self) -> None:
        """Read the home again if a run, or a decision made elsewhere, has changed it."""
        if (seen := self._state()) == self._seen:
            return
        contents, _ = read_published(self.home)
        self.grounds = grounds_of(self.home, contents, {})
        self.decisions: Sequence[Decision] = read_decisions(self.home)
        settled = settle(self.grounds, self.decisions)
        self.graph, self.claims_of, self.dormant = settled.graph, settled.claims_of, settled.dormant
        names: dict[str, dict[str, None]] = defaultdict(dict)
        for message in contents.messages:
            names[message.message_id][message.message_key] = None
            # A summary that stands alone has one id for itself and its conversation.
            if message.conversation_id != message.message_id or message.role != "summary":
                names[message.conversation_id][message.conversation_key] = None
        for alias in fetch(self.home, "FROM aliases").to_pylist() if contents.messages else ():
            names[alias["old_id"]][alias["id"]] = None
        self.other_names, self._seen = {name: list(found) for name, found in names.items()}, seen

    def impact(self, name: str) -> Impact:
        """With what comes back and which pages change, from a trial of the retraction."""
        found, graph = super().impact(name), self.graph
        change = Change("dispute" if found.target in graph.beliefs else "retract", found.target)
        trial = settle(self.grounds, [*self.decisions, self.draft(change.verb, [change])]).graph
        back = [node.id for node in trial.held() if node.id in graph and graph.signal(node.id) in GONE]
        moved = [
            n for n, node in graph.beliefs.items() if trial.beliefs.get(n) != node or trial.signal(n) != graph.signal(n)
        ]
        pages = self._pages([*moved, *(effect.belief.id for effect in found.effects)])
        return replace(found, returning=ranked(trial, back, self.clock()), pages=pages)

    def draft(self, verb: str, changes: Sequence[Change]) -> Decision:
        named = dict.fromkeys(name for change in changes for name in named_by(change) if name in self.claims_of)
        anchors = {name: [Anchor.of(claim) for claim in self.claims_of[name]] for name in named}
        return Decision("", verb, utc_now(), changes, anchors)

    def _pages(self, beliefs: Iterable[str]) -> list[str]:
        if not self.home.database.exists():
            return []
        return list(fetch(self.home, script("select_pages_of"), {"beliefs": list(beliefs)})["path"].to_pylist())

    def _state(self) -> object:
        files = (self.home.database, self.home.root / "frames.lm")
        return Journal(self.home).mark(), [file.stat().st_mtime_ns if file.exists() else None for file in files]
