"""Remove what came back into a home past tombstones of the first format, which knew a message by key and time."""

from collections.abc import Sequence
from dataclasses import replace
from uuid import uuid4

from lumen_pipeline.beliefs.ruled_claims import save_ruled_claims
from lumen_pipeline.core.progress import warn
from lumen_pipeline.core.text import counted
from lumen_pipeline.maintenance.forget.finish import finish_forgetting
from lumen_pipeline.maintenance.forget.loss import lost_sentences, stored_messages
from lumen_pipeline.maintenance.forget.plan import standing_for, told_apart
from lumen_pipeline.sources.ledger import Ledger
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.screen import Screen
from lumen_pipeline.store.tombstones import FINISHED, Tombstone, Tombstones


def remove_returned(home: Home, unchecked: Sequence[Tombstone]) -> None:
    """Forget the copies under a tombstone of their own, which takes no echoes. The caller holds the run lock."""
    screen, stored = Screen(unchecked), stored_messages(home)
    pairs = list(zip(stored, screen.without_copies(stored), strict=True))
    whole = [row for row, text in pairs if text is None]
    parts = [
        replace(row, text="\n".join(part.strip() for part in lost_sentences(row.text, text)))
        for row, text in pairs
        if text not in (None, row.text)
    ]
    if whole or parts:
        at = max(each.at for each in unchecked)
        bare = Tombstone(tombstone_id=uuid4().hex, at=at, messages=frozenset(row.message_key for row in whole))
        staying = [row if text == row.text else replace(row, text=text) for row, text in pairs if text is not None]
        save_ruled_claims(home)
        finish_forgetting(home, new=told_apart(standing_for(bare, [*whole, *parts]), [*whole, *parts], staying))
        warn(f"forgotten text had come back, and is removed from {counted(len(whole) + len(parts), 'message')}")
    with home.lock("scan"):
        Ledger(home).hide_names(screen.tells_of, {key for each in unchecked for key in each.messages})
    for tombstone in unchecked:
        Tombstones(home).add(replace(tombstone, checked=True), FINISHED)
