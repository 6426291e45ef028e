"""The user's decisions about topics, as kept in the journal. An entry holds no generated label and no vector."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ValidationError

from lumen_pipeline.core.rows.topics import Summary
from lumen_pipeline.errors import LumenError
from lumen_pipeline.language.words import UNSPACED
from lumen_pipeline.store.evidence.copies import ReplacedKeys
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.journal import Entry, Journal

AREA = "topic"
Verb = Literal["seed", "retag", "rename", "merge", "split"]

SHORT_ID = 8


class Decision(BaseModel, frozen=True):
    verb: Verb
    topic_id: str
    """The topic that results: for a seed or a split, the new one."""
    label: str = ""
    keywords: list[str] = []
    keeps: dict[str, list[str]] = {}
    """For each topic that it touches, messages that were in it. They hold the topic together whatever is discovered."""
    moves: list[str] = []
    """The messages whose summaries go to the topic."""
    spares: list[str] = []
    """The topics that it takes summaries from. Their other summaries do not follow."""
    absorbs: list[str] = []
    imported: list[str] | None = None
    """For an imported seed, its members by their source's own ids, since they may not have been read yet."""

    @classmethod
    def of(cls, entry: Entry) -> "Decision":
        try:
            return cls.model_validate({**entry.body, "verb": entry.kind.partition(".")[2]})
        except ValidationError:
            raise LumenError(f"the journal's entry {entry.entry_id} is damaged: restore or delete its line") from None

    @property
    def kind(self) -> str:
        return f"{AREA}.{self.verb}"

    @property
    def body(self) -> dict[str, object]:
        return self.model_dump(exclude={"verb"}, exclude_defaults=True)


@dataclass
class Plan:
    """The decisions, applied to the current summaries."""

    members: dict[str, set[str]] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    seeds: set[str] = field(default_factory=set)
    spared: set[str] = field(default_factory=set)
    merged_into: dict[str, str] = field(default_factory=dict)

    def current_id(self, topic_id: str) -> str:
        return self.merged_into.get(topic_id, topic_id)

    def assign(self, topic_id: str, summary_ids: set[str]) -> None:
        for members in self.members.values():
            members.difference_update(members & summary_ids)
        self.members.setdefault(self.current_id(topic_id), set()).update(summary_ids)

    def merge(self, topic_id: str, other: str) -> None:
        if other != topic_id:
            self.members[topic_id] |= self.members.pop(other, set())
            if label := self.labels.pop(other, ""):
                self.labels.setdefault(topic_id, label)
            if other in self.seeds:
                self.seeds.add(topic_id)
            self.merged_into = {old: topic_id if new == other else new for old, new in self.merged_into.items()}
            self.merged_into[other] = topic_id


def read_decisions(home: Home) -> list[Decision]:
    """Return the decisions that stand. A message that another copy has replaced is named by both keys."""
    decisions = [Decision.of(entry) for entry in Journal(home).entries(AREA)]
    named = {key for each in decisions for keys in (each.moves, *each.keeps.values()) for key in keys}
    successors = ReplacedKeys(home).successors(named)

    def both(keys: list[str]) -> list[str]:
        return [*keys, *(successors[key] for key in keys if key in successors)]

    return [
        each.model_copy(update={"moves": both(each.moves), "keeps": {t: both(keys) for t, keys in each.keeps.items()}})
        for each in decisions
    ]


def make_plan(decisions: Sequence[Decision], summaries: Collection[Summary], source_ids: Mapping[str, str]) -> Plan:
    """Apply the decisions to the summaries. A later decision wins, and any decision wins over an import.

    `source_ids` has the source's own id for the key of each upstream summary.
    """
    plan = Plan()
    holders, by_source_id = defaultdict(set), defaultdict(set)
    for summary in summaries if decisions else ():
        by_source_id[source_ids.get(summary.message_keys[0])].add(summary.summary_id)
        for key in summary.message_keys:
            holders[key].add(summary.summary_id)
    for decision in sorted(decisions, key=lambda decision: decision.imported is None):
        topic_id = plan.current_id(decision.topic_id)
        if decision.imported is not None:
            plan.members[topic_id] = {member for own_id in decision.imported for member in by_source_id[own_id]}
        for kept, keys in (*decision.keeps.items(), (topic_id, decision.moves)):
            plan.assign(kept, {member for key in keys for member in holders[key]})
        plan.assign(topic_id, {summary.summary_id for summary in summaries_matching(summaries, decision.keywords)})
        for other in decision.absorbs:
            plan.merge(topic_id, plan.current_id(other))
        plan.spared.update(decision.spares)
        if decision.label:
            plan.labels[topic_id] = decision.label
        if decision.verb == "seed":
            plan.seeds.add(topic_id)
    return plan


def summaries_matching(summaries: Collection[Summary], keywords: Sequence[str]) -> list[Summary]:
    """Return the summaries that hold any of the words or phrases, in any case, singular or plural."""
    if not keywords:
        return []
    pattern = re.compile("|".join(map(_pattern, keywords)), re.IGNORECASE)
    return [summary for summary in summaries if pattern.search(summary.text)]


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


def _pattern(keyword: str) -> str:
    words = r"\s+".join(map(re.escape, unicodedata.normalize("NFC", keyword).split()))
    letter = rf"[^\W{UNSPACED}]"
    return words if re.search(f"[{UNSPACED}]", keyword) else rf"(?<!{letter}){words}(?:e?s)?(?!{letter})"


def _touches(decision: Decision, topic_id: str) -> bool:
    return topic_id == decision.topic_id or topic_id in decision.keeps


def _listed(entries: list[Entry]) -> str:
    return ", ".join(f"{entry.entry_id[:SHORT_ID]} ({Decision.of(entry).verb})" for entry in entries)
