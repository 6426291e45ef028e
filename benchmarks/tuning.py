"""Measure whether disputing wrong extractions and tuning makes their like rarer. Prints a JSON line for each case."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks.scoring import states
from benchmarks.whole_histories import AS_OF, DEVELOPMENT
from lumen_pipeline.belief_store import HomeStore
from lumen_pipeline.beliefs.changes import Change
from lumen_pipeline.beliefs.decisions import Decision
from lumen_pipeline.query import Memory
from lumen_pipeline.reflection.tuning.service import read_datasets, try_tunings
from lumen_pipeline.steps.context import RunContext
from lumen_pipeline.steps.tuning.head import Hyperparameters, sureness_of
from lumen_pipeline.store.home import Home

Row = dict[str, Any]

ENGINEER = DEVELOPMENT / "engineer"
GOLD = json.loads((ENGINEER / "gold.json").read_text(encoding="utf-8"))
LIKES = json.loads((DEVELOPMENT / "likes.json").read_text(encoding="utf-8"))
EARLIER = (30, 45)  # of the 60 conversations
UNTESTED = Hyperparameters(strength=1)  # for one dispute, which leaves nothing to choose the knobs on


def lumen(home: Path, *arguments: object) -> str:
    command = [sys.executable, "-m", "lumen_pipeline.cli", *map(str, arguments), "--home", str(home)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def run(home: Path, *sources: Path) -> None:
    lumen(home, "run", *sources, "--user", GOLD["user"], "--as-of", AS_OF)


def verified(home: Path) -> list[Row]:
    """Each with its conversation's place in time, and whether it states a labelled fact."""
    rows = Memory(home).sql(
        "SELECT message_id, statement, belief_id, conversation_id, place FROM claims JOIN (SELECT conversation_key, "
        "row_number() OVER (ORDER BY min(said_at)) AS place FROM messages GROUP BY 1) USING (conversation_key) "
        "WHERE verdict = 'verified' ORDER BY said_at, claim_id"
    )
    return [row | {"true": any(states(tuple(row.values()), fact) for fact in GOLD["facts"])} for row in rows]


def wrong_beliefs(claims: Sequence[Row], earlier: int) -> list[str]:
    true = {row["belief_id"] for row in claims if row["true"]}
    return list(dict.fromkeys(r["belief_id"] for r in claims if r["place"] <= earlier and r["belief_id"] not in true))


def measure_labelled(home: Path, earlier: int) -> Row:
    """Dispute what the labels call wrong in the earlier conversations, tune, run, and count in the later ones."""
    before, store = verified(home), HomeStore(home)
    for belief in (disputed := wrong_beliefs(before, earlier)):
        store.dispute(belief)
    account = json.loads(lumen(home, "tune", "--json"))
    if account["adopted"]:
        run(home)
    figures: Row = {"earlier": earlier, "disputed": len(disputed), "outcome": account["heads"]["claims"]["outcome"]}
    for when, claims in (("before", before), ("after", verified(home))):
        later = Counter(row["true"] for row in claims if row["place"] > earlier)
        figures |= {f"later_wrong_{when}": later[False], f"later_true_{when}": later[True]}
    return figures


def plant(home: Path) -> None:
    """Each sentence is a conversation of its own, after the history's last."""
    conversations = [
        {"id": f"{kind}/{label}", "messages": [{"role": "user", "timestamp": "2026-11-25", "content": text}]}
        for kinds in LIKES.values()
        for kind, sentences in kinds.items()
        for label, texts in sentences.items()
        for text in texts
    ]
    lines = (json.dumps(each | {"id": f"{each['id']}/{number}"}) + "\n" for number, each in enumerate(conversations))
    (source := home / "planted.jsonl").write_text("".join(lines), encoding="utf-8")
    run(home, source)


def measure_planted(home: Path) -> Iterator[Row]:
    """Dispute some mistakes of one kind, starting from each in turn, and see what `lumen tune` would hold back."""
    claims, store, models = verified(home), HomeStore(home), RunContext(Home(home)).models
    labelled = [row for row in claims if "/" not in row["conversation_id"]]

    def planted(kind: str, label: str) -> list[Row]:
        return [row for row in claims if row["conversation_id"].startswith(f"{kind}/{label}/")]

    def held_back(disputed: Sequence[str]) -> set[str] | None:
        decisions: list[Decision] = [store.draft("dispute", [Change("dispute", belief)]) for belief in disputed]
        if len(decisions) > 1:
            head = try_tunings(store.home, decisions, models).heads[0]
            return set(head.doubted) if head.outcome == "better" else None
        dataset, names = read_datasets(store.home, decisions, models)["claims"]
        doubts = UNTESTED.doubts(sureness_of(dataset.others), dataset.head([0]).likeness(dataset.others))
        return {name for name, doubted in zip(names, doubts, strict=True) if doubted}

    for group, kinds in LIKES.items():
        for count, unrelated in ((1, []), (2, []), (3, []), (3, wrong_beliefs(labelled, EARLIER[0]))):
            totals: Counter[str] = Counter()
            for kind in kinds:
                wrong = planted(kind, "wrong")
                for first in range(len(wrong) if len(wrong) > count else 0):
                    turned = wrong[first:] + wrong[:first]
                    held = held_back([*unrelated, *(row["belief_id"] for row in turned[:count])])
                    totals.update(trials=1, passed=held is not None and count > 1)
                    true = [row for row in labelled if row["true"]]
                    for name, rows in (("likes", turned[count:]), ("near_true", planted(kind, "true")), ("true", true)):
                        totals.update(
                            {name: len(rows), f"{name}_held": sum(r["statement"] in (held or ()) for r in rows)}
                        )
            yield {"kinds": group, "disputed": count, "unrelated_disputes": len(unrelated), **totals}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tuning", description=__doc__)
    parser.add_argument("--cache", type=Path, metavar="FOLDER", help="a home's cache folder to start from")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch) / "engineer"
        if args.cache:
            shutil.copytree(args.cache, home / "cache")
        run(home, ENGINEER / "history.jsonl")
        for earlier in EARLIER:
            copy = shutil.copytree(home, Path(scratch) / str(earlier))
            print(json.dumps(measure_labelled(copy, earlier)), flush=True)
        plant(home)
        for figures in measure_planted(home):
            print(json.dumps(figures), flush=True)


if __name__ == "__main__":
    main()
