"""Ten queries a minute, for all the processes of a home together."""

import json
from datetime import datetime, timedelta

from lumen_pipeline.store.atomic import write_text
from lumen_pipeline.store.home import Home

QUERIES, WINDOW = 10, timedelta(minutes=1)


def take_turn(home: Home, now: datetime) -> bool:
    """Count one query, unless the last minute has had its share."""
    path = home.root / "locks" / "search.json"
    with home.lock("search"):
        try:
            # A time ahead of `now` is another process's, unless it is so far ahead that the clock was set back.
            recent = [at for at in json.loads(path.read_bytes()) if abs(now - datetime.fromisoformat(at)) < WINDOW]
        except (FileNotFoundError, ValueError, TypeError):
            recent = []
        if len(recent) >= QUERIES:
            return False
        write_text(path, json.dumps([*recent, now.isoformat()]))
        return True
