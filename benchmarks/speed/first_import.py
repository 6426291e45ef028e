"""A heavy user's first import: when it first says how long it will take, and when there is something to use."""

import re
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed.history import USER, conversations, write_history
from benchmarks.speed.processes import LUMEN
from lumen_pipeline.query import Memory

ESTIMATE_OR_WAVE = re.compile(r"Importing|Published")


def measure_import(work: Path, messages: int, waves: int | None) -> Iterator[dict[str, object]]:
    """One row for the estimate, and one for each wave. It stops the import after so many `waves`."""
    history, home = write_history(work / "heavy.jsonl", conversations(messages, 2, long=True)), work / "heavy"
    yield {"work": "first import", "messages": messages, "megabytes": round(history.stat().st_size / 1e6)}
    command, started, published = [LUMEN, "run", history, "--user", USER, "--home", home], time.perf_counter(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        for line in process.stderr:
            print(line, end="", file=sys.stderr)
            if not ESTIMATE_OR_WAVE.match(line):
                continue
            row = {"work": "first import", "seconds": round(time.perf_counter() - started), "said": line.strip()}
            if line.startswith("Published"):
                published += 1
                row |= Memory(home).sql("SELECT count(*) AS beliefs FROM beliefs")[0]
                if published == waves:
                    process.terminate()  # a job in the background ignores SIGINT
            yield row
    if process.returncode and published != waves:
        raise SystemExit("the import failed")
