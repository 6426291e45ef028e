"""What the commands that change topics share: read the topics, save the decision, publish and report."""

from collections.abc import Sequence
from pathlib import Path

from lumen_pipeline.cli.topic_reports import decision_row, print_json, print_topics, read_catalogue, topic_rows
from lumen_pipeline.core.rows.topics import Summary
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.embedder import Embedder
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.journal import Entry, Journal
from lumen_pipeline.topics.care import Care
from lumen_pipeline.topics.decisions import Decision, matching
from lumen_pipeline.topics.state import read_state


class Desk:
    """It works on the published topics, which are those that the user saw, and saves without waiting for a run."""

    def __init__(self, home: Path | None) -> None:
        self.home = Home.locate(home)
        self.settings = self.home.settings()
        self.catalogue = read_catalogue(self.home)
        embedder = Embedder(self.settings.models.embedding, ResultCache(self.home.cache))
        self.care = Care(self.catalogue, read_state(self.home), embedder)
        self._before = topic_rows(self.home)

    def chosen(
        self,
        conversations: Sequence[str] | None,
        summaries: Sequence[str] | None,
        keywords: Sequence[str] | None = None,
    ) -> list[Summary]:
        found = matching(self.catalogue.summaries, keywords or ())
        if keywords and not found:
            raise LumenError(f"no summary holds {' or '.join(map(repr, keywords))}")
        found += [row for name in conversations or () for row in self.catalogue.conversation(name)]
        return found + [self.catalogue.summary(name) for name in summaries or ()]

    def decide(self, decisions: Sequence[Decision], as_json: bool) -> None:
        journal = Journal(self.home)
        self.publish([journal.append(each.kind, each.body, utc_now()) for each in decisions], as_json)

    def publish(self, entries: Sequence[Entry], as_json: bool, undone: bool = False) -> None:
        if entries:
            from lumen_pipeline.cli.refresh import refresh  # Dagster takes seconds to import

            refresh(self.home, "the decision")
        after = topic_rows(self.home)
        labels = {row["topic_id"]: row["label"] for row in (*self._before, *after)}
        decisions = [decision_row(entry, labels) for entry in entries]
        named = {row["topic_id"] for row in decisions}
        changed = [row for row in after if row not in self._before or row["topic_id"] in named]
        if as_json:
            print_json({"undone" if undone else "decisions": decisions, "topics": changed})
            return
        for row in decisions:
            hint = "" if undone else f"\nTo take it back: lumen topics undo {row['decision_id'][:8]}"
            print(f"{'Undone: ' if undone else ''}{row['description']}{hint}")
        if not decisions:
            print("No summary has to move, so nothing was changed.")
        if changed:
            print()
            print_topics(changed, self.home.zone())
