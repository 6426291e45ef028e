"""Take back a decision about topics."""

from datetime import datetime

from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.journal import Entry, Journal
from lumen_pipeline.topics.catalogue import SHORT_ID
from lumen_pipeline.topics.decisions import AREA, Decision


def undo_decision(home: Home, name: str | None, at: datetime) -> Entry:
    """Undo the decision whose id starts with `name`, or else the last, and return it."""
    journal = Journal(home)
    entries = journal.entries(AREA)
    found = entries[-1:] if name is None else [entry for entry in entries if name and entry.entry_id.startswith(name)]
    if not found:
        what = "there is no decision to undo" if name is None else f"no decision has the id {name!r}"
        raise LumenError(f"{what}; `lumen topics history` lists those that stand")
    if len(found) > 1:
        raise LumenError(f"{name!r} fits {len(found):,} decisions: {_listed(found)}")
    (entry,) = found
    undone = Decision.of(entry)
    if undone.verb in ("seed", "split"):
        later = [each for each in entries[entries.index(entry) + 1 :] if _touches(Decision.of(each), undone.topic_id)]
        if later:
            raise LumenError(f"later decisions need the topic that this one made; undo them first: {_listed(later)}")
    journal.undo(entry, at)
    return entry


def _touches(decision: Decision, topic_id: str) -> bool:
    return topic_id == decision.topic_id or topic_id in decision.keeps


def _listed(entries: list[Entry]) -> str:
    return ", ".join(f"{entry.entry_id[:SHORT_ID]} ({Decision.of(entry).verb})" for entry in entries)
