"""Run `lumen run` on a labelled history and score the home that it builds."""

import json
import subprocess
import sys
from pathlib import Path

from benchmarks.scoring import Figures, score_home

DEVELOPMENT = Path(__file__).parent / "development"
HELD_OUT = Path(__file__).parent / "histories"
AS_OF = "2026-12-01"


def labelled_histories(folder: Path) -> list[Path]:
    return sorted(gold.parent for gold in folder.glob("*/gold.json"))


def measure_history(folder: Path, home: Path) -> Figures:
    gold = json.loads((folder / "gold.json").read_text(encoding="utf-8"))
    command = ["run", folder / "history.jsonl", "--home", home, "--user", gold["user"], "--as-of", AS_OF]
    subprocess.run([sys.executable, "-m", "lumen_pipeline.cli", *command], check=True, stdout=subprocess.DEVNULL)
    return score_home(home, gold)
