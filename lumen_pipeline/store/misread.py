"""Find the stored messages that a new reading of their source has under another key.

They were stored without a date or with a wrong one, or before messages knew their files, when an edit or a move could
store one twice.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from lumen_pipeline.core.rows.evidence import CONVERTED_FORMS, NOTE_FORMS, StoredMessage
from lumen_pipeline.core.times import misreadings_of
from lumen_pipeline.store.parquet import among
from lumen_pipeline.store.segments import Segments
from lumen_pipeline.store.tombstone_filter import time_of
from lumen_pipeline.store.wording import Wording, squeezed


def find_misread(files: Segments, sources: Collection[str], now: datetime) -> list[tuple[StoredMessage, StoredMessage]]:
    """Each such message of the sources, with the one that takes its place."""
    ours = among("source_id", sources) & ~pc.field("withdrawn")
    tracked = pc.list_value_length(pc.field("files")) > 0
    converted, note = (pc.match_substring_regex(pc.field("form"), forms) for forms in (CONVERTED_FORMS, NOTE_FORMS))
    doubtful = pc.field("time_estimated") | (pc.field("said_at") > pa.scalar(now, pa.timestamp("us")))
    suspects = files.select(ours & ((~tracked & (converted | note)) | (converted & doubtful)))
    if not suspects:
        return []
    times = pa.array([row.said_at for row in suspects if not row.files], pa.timestamp("us"))
    related = among("text", {row.text for row in suspects}) | pc.field("said_at").isin(times) | note
    by_words, by_place = defaultdict(list), defaultdict(list)
    for row in files.select(ours & tracked & related):
        by_words[squeezed(row.text)].append(row)
        by_place[_place_of(row)].append(row)
    pairs = []
    for old in suspects:
        same = [new for new in by_words[squeezed(old.text)] if _is_same(old, new, now)]
        if new := min(same or _edits(old, by_place[_place_of(old)]), key=lambda new: _distance(old, new), default=None):
            pairs.append((old, new))
    going = {old.message_key for old, _ in pairs}
    return [(old, new) for old, new in pairs if new.message_key not in going]


def _is_same(old: StoredMessage, new: StoredMessage, now: datetime) -> bool:
    if old.is_note != new.is_note or not (old.is_note or (old.role, old.speaker) == (new.role, new.speaker)):
        return False
    redated = not new.time_estimated and new.said_at <= now and (old.time_estimated or old.said_at > now)
    if old.files:
        return redated and set(old.files) <= set(new.files)
    if (
        old.conversation_id != old.own_conversation_key
        and not old.is_note
        and old.conversation_id != new.conversation_id
    ):
        return False
    return redated or time_of(old) == time_of(new) or old.said_at.replace(microsecond=0) in misreadings_of(new.said_at)


def _edits(old: StoredMessage, in_its_place: Sequence[StoredMessage]) -> list[StoredMessage]:
    """A note that was orphaned when its first words changed, or an opening that is now cleaned in another way."""
    if old.files or not (old.orphaned if old.is_note else not old.time_estimated):
        return []
    before = Wording(old.text)
    if old.is_note:
        return [new for new in in_its_place if Wording(new.text).resembles(before)]
    others = (new for new in in_its_place if new.own_conversation_key != old.own_conversation_key)
    return [new for new in others if _differ_in_cleaning(before, Wording(new.text))]


def _differ_in_cleaning(before: Wording, after: Wording) -> bool:
    return before.may_be_recleaned(after) and (before.has_lost_a_secret or after.has_lost_a_secret)


def _place_of(row: StoredMessage) -> object:
    return row.role, time_of(row), row.message_id if row.is_note else row.order_index


def _distance(old: StoredMessage, new: StoredMessage) -> tuple[object, ...]:
    return abs(old.occurrence - new.occurrence), abs(old.order_index - new.order_index), new.message_key
