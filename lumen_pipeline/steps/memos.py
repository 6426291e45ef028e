"""Keep a stage's memo under `parquet/` from one run to the next. Forgetting deletes it with the other derived files."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.memo import Memo
from lumen_pipeline.steps.context import RunContext
from lumen_pipeline.store.tables import WHOLE, Manifest


@dataclass(frozen=True, slots=True)
class MemoSection:
    """One kind of result that a stage keeps for its next run."""

    name: Annotated[str, "Which kind it is."]
    entries: Annotated[str, "The results by the hash of their inputs, as JSON."]


@contextmanager
def kept_memo(run: RunContext, asset: str, code: str) -> Iterator[Memo]:
    """Yield the asset's memo, and save it if the block succeeds. Other code, models or settings start an empty one."""
    settings, name = run.settings, f"{asset}_memo"
    inputs = {
        "code": code,
        "models": run.models.version,
        "settings": content_hash(settings.user, settings.models.embedding, settings.claims.neighbours),
    }
    is_usable = not run.reconcile and run.files.is_fresh(name, WHOLE, inputs)
    before = run.files.read(name, WHOLE, MemoSection) if is_usable else []
    memo = Memo({row.name: json.loads(row.entries) for row in before})
    yield memo
    rows = [MemoSection(each, json.dumps(entries, separators=(",", ":"))) for each, entries in memo.sections.items()]
    if not is_usable or rows != before:
        run.files.write(name, WHOLE, {MemoSection: rows}, Manifest(inputs=inputs, rows=len(rows), built_at=run.now))
