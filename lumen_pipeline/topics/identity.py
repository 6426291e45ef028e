"""Ids and file names that survive re-discovery."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import count

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.pages import INDEX, UNSORTED

SLUG_BYTES = 72
RESERVED = {INDEX, UNSORTED, "con", "prn", "aux", "nul"} | {f"{port}{n}" for port in ("com", "lpt") for n in range(10)}


def inherit_ids(
    clusters: Sequence[Sequence[str]], known: Mapping[str, Sequence[str]], aliases: Mapping[str, str]
) -> tuple[list[str], dict[str, str]]:
    """Return an id for each cluster of summary ids, and all aliases.

    An id goes to the cluster that holds most of its members: the larger part of a split, and for the larger side of
    a merge. The other side of a merge becomes an alias.
    """
    former = {member: topic_id for topic_id, members in known.items() for member in members}
    shared = Counter(
        (former[member], number) for number, members in enumerate(clusters) for member in members if member in former
    )
    overlaps = sorted(shared, key=lambda pair: (-shared[pair], pair))
    ids: dict[int, str] = {}
    for topic_id, number in overlaps:
        if number not in ids and topic_id not in ids.values():
            surviving = sum(size for (other, _), size in shared.items() if other == topic_id)
            # A stray member or two must not hand a topic's name to an unrelated cluster.
            if 3 * shared[topic_id, number] >= surviving:
                ids[number] = topic_id
    for number, members in enumerate(clusters):
        if number not in ids:
            candidates = (content_hash("topic", members[0], attempt, length=12) for attempt in count())
            ids[number] = next(new for new in candidates if new not in known and new not in aliases)
    heirs = {topic_id: topic_id for topic_id in ids.values()}
    for topic_id, number in overlaps:
        heirs.setdefault(topic_id, ids[number])
    followed = {old: heirs[new] for old, new in aliases.items() if new in heirs}
    return [ids[number] for number in range(len(clusters))], followed | {o: n for o, n in heirs.items() if o != n}


def make_slug(label: str, taken: Collection[str]) -> str:
    """Latin letters lose their accents. Other scripts stay as they are, so that the name can still be read."""
    plain = re.sub("(?<=[a-z])[\u0300-\u036f]+|['’]", "", unicodedata.normalize("NFKD", label).casefold())
    words = "".join(char if unicodedata.category(char)[0] in "LNM" else " " for char in plain).split()
    stem = unicodedata.normalize("NFC", "-".join(words)).encode()[:SLUG_BYTES].decode(errors="ignore").strip("-")
    stem = stem or "topic"
    candidates = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(slug for slug in candidates if slug not in taken and slug not in RESERVED)
