"""How well goals and their deadlines are found: `python -m benchmarks.goals`."""

import csv
import json
from datetime import datetime
from pathlib import Path

from benchmarks.inputs import message
from benchmarks.scoring import Figures, share
from lumen_pipeline.reflection.goals.extraction import find_aims

MESSAGES = Path(__file__).with_name("goal_messages.tsv")
SAID_AT = datetime(2026, 3, 10, 9)


def measure_goals(path: Path = MESSAGES) -> Figures:
    """Each message is a conversation of its own. A deadline is scored where a true goal was found."""
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    outcomes, deadlines = [], []
    for number, row in enumerate(rows):
        said = message(f"goals {number}", 0, row["message"].replace("\\n", "\n"), SAID_AT)
        aims = [aim for aim in find_aims([said]) if aim.firm]
        outcomes.append((row["goal"] == "yes", bool(aims)))
        if aims and row["goal"] == "yes":
            deadlines.append(row["deadline"] == (aims[0].deadline.date().isoformat() if aims[0].deadline else ""))
    return {
        "messages": len(rows),
        "goals": sum(true for true, _ in outcomes),
        "precision": share(true for true, found in outcomes if found),
        "recall": share(found for true, found in outcomes if true),
        "deadline_right": share(deadlines),
    }


if __name__ == "__main__":
    print(json.dumps(measure_goals()))
