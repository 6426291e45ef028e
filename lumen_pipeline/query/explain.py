"""Why one belief is held, straight from the store and as plain data."""

from datetime import datetime
from typing import Any

from lumen_pipeline.beliefs.standing import REASONS
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.query.plain import select
from lumen_pipeline.store.home import Home


def explain_belief(home: Home, belief_id: str, clock: datetime | None = None) -> dict[str, Any]:
    """The belief's columns, with its quotes, sources, dependants, contradictions and history.

    A former id, or the start of an id, will do. Confidence is decayed to the clock, which is now unless given.
    """
    found = [row["belief_id"] for row in select(home, "select_belief_ids", {"name": belief_id})] if belief_id else []
    if len(found) > 1:
        raise LumenError(f"{belief_id} fits {len(found):,} beliefs: {', '.join(found[:6])}")
    times = {"known": datetime.max, "clock": clock or utc_now()}
    for row in select(home, "select_explanation", {"id": found[0], **times}) if found else ():
        return row | {"why_suspect": REASONS.get(row["doubt"])}
    raise LumenError(f"no belief has the id {belief_id}")
