"""What has changed, which tensions are open and what the user has decided, as plain data."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from typing import Any

from lumen_pipeline.beliefs.decisions import Decision, read_decisions
from lumen_pipeline.beliefs.lm.syntax import days_in
from lumen_pipeline.core.times import parse_as_of, to_utc, utc_now
from lumen_pipeline.store.connection import fetch_plain
from lumen_pipeline.store.home import Home

Row = dict[str, Any]

KINDS = ("learned", "revised", "confirmed", "faded")


def changes_since(home: Home, since: str | date, clock: datetime | None = None) -> Row:
    """Return what was learned, revised, said again and faded, newest first, by the time at which it was said.

    `since` is inclusive: a time, a date, or a duration back from the clock such as `7d`.
    """
    now = clock or utc_now()
    start = to_utc(since) if isinstance(since, datetime) else parse_since(str(since), now)
    rows = fetch_plain(home, "select_changes", {"since": start, "known": datetime.max, "clock": now})
    first = start.isoformat()
    return {
        "since": first,
        "until": now.isoformat(),
        **{kind: [row for row in rows if row["change"] == kind] for kind in KINDS},
        "tensions": [pair for pair in tensions(home, clock=now) if pair["later"]["valid_from"] >= first],
        "decisions": [row for row in reversed(decisions(home)) if row["at"] >= first],
        "last_learned_at": fetch_plain(home, "select_last_learned", {})[0]["at"],
    }


def tensions(home: Home, include_held: bool = False, clock: datetime | None = None) -> list[Row]:
    """Return the unresolved pairs of beliefs that cannot both hold, newest first."""
    return fetch_plain(
        home, "select_tensions", {"held": include_held, "known": datetime.max, "clock": clock or utc_now()}
    )


def decisions(home: Home) -> list[Row]:
    """Return the user's decisions about beliefs, oldest first, each with the text of its targets."""
    made = [(decision, list(dict.fromkeys(_targets(decision)))) for decision in read_decisions(home)]
    wanted = [name for _, names in made for name in names]
    texts = {row["id"]: row["text"] for row in fetch_plain(home, "select_texts", {"ids": wanted})} if wanted else {}
    return [
        {
            "decision_id": decision.entry_id,
            "at": decision.at.isoformat(),
            "verb": decision.verb,
            "reason": next((change.reason for change in decision.changes if change.reason), None),
            "targets": [{"id": name, "text": texts.get(name)} for name in names],
        }
        for decision, names in made
    ]


def parse_since(text: str, now: datetime) -> datetime:
    """Parse a time, a date or a duration before `now`. A date means the start of that UTC day."""
    if (days := days_in(text)) is not None:
        return now - timedelta(days=min(days, (now - datetime.min).days))
    moment = parse_as_of(text)
    return datetime.combine(moment.date(), time.min) if moment.time() == time.max else moment


def _targets(decision: Decision) -> Iterator[str]:
    for change in decision.changes:
        yield from filter(None, (change.target, change.other))
        if change.document:
            yield from (node.id for node in change.document.beliefs)
            yield from (record.id for record in change.document.records)
