"""Run an agent's SQL in a child process, since DuckDB's own memory limit does not cover every function."""

import json
import os
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from threading import Semaphore
from typing import Any

from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.home import Home

LONGEST_ERROR = 1000

_slots = Semaphore(2)  # the cap on memory is for one query, and an agent may send many at once


@dataclass(frozen=True, slots=True)
class Limits:
    seconds: float = 10
    megabytes: int = 1024
    rows: int = 200
    characters: int = 40_000


def run_sql(home: Home, query: str, limits: Limits) -> dict[str, Any]:
    """Return the columns, the first rows, and whether more were cut off."""
    request = json.dumps({"home": str(home.root), "query": query, "limits": asdict(limits)})
    # -P: a client starts the server in any folder, whose files must not be imported.
    command = [sys.executable, "-P", "-m", __name__]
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


def _child() -> None:
    """Answer the one query that `run_sql` writes to stdin."""
    request = json.load(sys.stdin)
    limits = Limits(**request["limits"])
    _limit_resources(limits)
    try:
        answer = _answer(Home(Path(request["home"])), request["query"], limits)
    except LumenError as error:
        answer = {"error": str(error)[:LONGEST_ERROR]}
    json.dump(answer, sys.stdout, default=str)


def _limit_resources(limits: Limits) -> None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # each thread's buffers count towards the cap
    if sys.platform == "linux":
        import resource

        # The cap on processor time ends a query whose server was killed.
        caps = {resource.RLIMIT_DATA: limits.megabytes << 20, resource.RLIMIT_CPU: int(limits.seconds) + 1}
        for kind, cap in (caps | {resource.RLIMIT_CORE: 0}).items():
            resource.setrlimit(kind, (cap, cap))


def _answer(home: Home, query: str, limits: Limits) -> dict[str, Any]:
    from lumen_pipeline.query.result import Result
    from lumen_pipeline.store.connection import opened, select

    with opened(home, threads=1, memory_limit=f"{limits.megabytes // 2}MB") as db:
        result = Result[dict[str, Any]](select(db, query).limit(limits.rows + 1).to_arrow_table(), dict)
    rows, room = [], limits.characters
    for row in result[: limits.rows]:
        room -= len(json.dumps(list(row.values()), default=str, ensure_ascii=False))
        if room < 0:
            break
        rows.append(list(row.values()))
    if len(result) and not rows:
        raise LumenError(f"the first row alone is over {limits.characters:,} characters: shorten it with left(text, n)")
    return {"columns": result.columns, "rows": rows, "truncated": len(rows) < len(result)}


if __name__ == "__main__":
    _child()
