"""An agent's SQL, in a process of its own: DuckDB's memory limit does not cover every function."""

import json
import subprocess
import sys
from dataclasses import asdict, dataclass
from threading import Semaphore
from typing import Any

from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.home import Home

_slots = Semaphore(2)  # the cap on memory is for one query, and an agent may send many at once


@dataclass(frozen=True, slots=True)
class Limits:
    seconds: float = 10
    megabytes: int = 1024
    rows: int = 200
    characters: int = 40_000


def run_sql(home: Home, query: str, limits: Limits) -> dict[str, Any]:
    """The columns, the first rows, and whether more were cut off."""
    request = json.dumps({"home": str(home.root), "query": query, "limits": asdict(limits)})
    # -P: a client starts the server in any folder, whose files must not be imported.
    command = [sys.executable, "-P", "-m", "lumen_pipeline.mcp.sql_worker"]
    try:
        with _slots:
            done = subprocess.run(command, input=request, capture_output=True, text=True, timeout=limits.seconds)
    except subprocess.TimeoutExpired:
        raise LumenError(f"the query was stopped after {limits.seconds:g} seconds") from None
    if done.returncode:
        raise LumenError(f"the query was stopped, probably for needing more than {limits.megabytes} MB of memory")
    answer: dict[str, Any] = json.loads(done.stdout)
    if "error" in answer:
        raise LumenError(answer["error"])
    return answer
