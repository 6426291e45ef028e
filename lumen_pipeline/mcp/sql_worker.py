"""Answer the one query that `sandbox` writes to stdin."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from lumen_pipeline.errors import LumenError
from lumen_pipeline.mcp.sandbox import Limits
from lumen_pipeline.store.home import Home

LONGEST_ERROR = 1000


def main() -> None:
    request = json.load(sys.stdin)
    limits = Limits(**request["limits"])
    _confine(limits)
    try:
        answer = _answer(Home(Path(request["home"])), request["query"], limits)
    except LumenError as error:
        answer = {"error": str(error)[:LONGEST_ERROR]}
    json.dump(answer, sys.stdout, default=str)


def _confine(limits: Limits) -> None:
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
    main()
