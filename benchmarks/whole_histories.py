"""Run `lumen run` on a labelled history and score the home that it builds."""

import subprocess
import sys
from pathlib import Path

from benchmarks.scoring import Figures, read_gold, score_home
from benchmarks.spans import score_spans

DEVELOPMENT = Path(__file__).parent / "development"
HELD_OUT = Path(__file__).parent / "histories"
AS_OF = "2026-12-01"


def labelled_histories(folder: Path) -> list[Path]:
    return sorted(gold.parent for gold in folder.glob("*/gold.json"))


def source_in(folder: Path) -> Path:
    return folder / ("sessions" if (folder / "sessions").is_dir() else "history.jsonl")


def measure_history(folder: Path, home: Path) -> Figures:
    gold = read_gold(folder / "gold.json")
    command = ["run", source_in(folder), "--home", home, "--user", gold["user"], "--as-of", AS_OF]
    subprocess.run([sys.executable, "-m", "lumen_pipeline.cli", *command], check=True, stdout=subprocess.DEVNULL)
    return score_spans(home, folder / "gold.json") if "spans" in gold else score_home(home, gold)
