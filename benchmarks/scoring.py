"""Score a home against a history's labels, through the published tables alone."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sklearn.metrics import adjusted_rand_score

from lumen_pipeline.query import Memory

Figures = dict[str, float]
Gold = dict[str, Any]

MOST_WORDS = 35  # a longer statement is a copied paragraph, and matches nothing
FIRST_PERSON = re.compile(r"(?<![\w./-])(?:i(?:'m|'ve|'d|'ll|m|ve)?|me|my|we|our)(?![\w/-])", re.IGNORECASE)


def share(outcomes: Iterable[object]) -> float:
    results = [bool(outcome) for outcome in outcomes]
    return round(sum(results) / max(len(results), 1), 3)


def read_gold(path: Path) -> Gold:
    gold: Gold = json.loads(path.read_text(encoding="utf-8"))
    return gold


def score_home(home: Path, gold: Gold) -> Figures:
    memory = Memory(home)
    claims = _rows(memory, "SELECT message_id, statement, belief_id FROM claims WHERE verdict = 'verified'")
    stored = " ".join(text for (text,) in _rows(memory, "SELECT text FROM messages"))
    holders = {fact["id"]: {claim[2] for claim in claims if states(claim, fact)} for fact in gold["facts"]}
    return {
        "claim_precision": share(any(states(claim, fact) for fact in gold["facts"]) for claim in claims),
        "claim_recall": share(holders.values()),
        "third_person": share(not FIRST_PERSON.search(statement) for _, statement, _ in claims),
        "traps_avoided": share(not any(matches(claim, trap) for claim in claims) for trap in gold["traps"]),
        "secrets_stored": sum(_has_keywords(stored, trap) for trap in gold["traps"] if trap["kind"] == "secret"),
        **_relations(memory, gold, holders),
        "topic_ari": _topic_agreement(memory, gold),
    }


def _relations(memory: Memory, gold: Gold, holders: dict[str, set[str]]) -> Figures:
    beliefs = _rows(memory, "SELECT belief_id, state, superseded_by FROM beliefs")
    retired = {belief for belief, _, successor in beliefs if successor}
    standing = {belief for belief, state, _ in beliefs if state in ("active", "decayed")} - retired
    clashes = _rows(memory, "SELECT earlier_belief_id, later_belief_id FROM contradictions WHERE kind <> 'nuance'")

    def clash(first: str, second: str) -> bool:
        ours, theirs = holders[first], holders[second]
        return any((a in ours and b in theirs) or (a in theirs and b in ours) for a, b in clashes)

    updates = [(update["old"], update["new"]) for update in gold["updates"]]
    tensions = [(tension["a"], tension["b"]) for tension in gold["tensions"]]
    lookalikes = [(pair["a"], pair["b"]) for pair in gold["lookalikes"] if holders[pair["a"]] and holders[pair["b"]]]
    ending = {old for old, _ in updates}.union(*tensions)
    ending = ending.union(*(group for group in gold["repeats"] if ending.intersection(group)))
    return {
        "updates_applied": share(
            clash(old, new) and holders[old] & retired and holders[new] - holders[old] for old, new in updates
        ),
        "true_beliefs_kept": share(held & standing for fact, held in holders.items() if held and fact not in ending),
        "tensions_found": share(clash(*pair) for pair in tensions),
        "repeats_merged": share(holders[group[0]] & holders[group[1]] for group in gold["repeats"]),
        "lookalikes_apart": share(not clash(a, b) and not holders[a] & holders[b] for a, b in lookalikes),
    }


def _topic_agreement(memory: Memory, gold: Gold) -> float:
    """Each conversation counts in the topic that holds most of it; one in no topic stands alone."""
    weights: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for conversation, topic, weight in _rows(memory, "SELECT conversation_id, topic_id, similarity FROM topic_members"):
        weights[conversation][topic] += weight
    truth = {conversation: topic for conversation, topic in gold["topics"].items() if topic}
    found = [max(weights[each], key=weights[each].__getitem__, default=each) for each in truth]
    return round(float(adjusted_rand_score(list(truth.values()), found)), 3)


def _rows(memory: Memory, query: str) -> list[tuple[Any, ...]]:
    return [tuple(row.values()) for row in memory.sql(query).to_arrow().to_pylist()]


def states(claim: tuple[Any, ...], fact: Gold) -> bool:
    return matches(claim, fact) and len(claim[1].split()) <= MOST_WORDS


def matches(claim: tuple[Any, ...], label: Gold) -> bool:
    return claim[0] == label["message"] and _has_keywords(claim[1], label)


def _has_keywords(text: str, label: Gold) -> bool:
    return all(keyword in text.lower() for keyword in label["keywords"])
