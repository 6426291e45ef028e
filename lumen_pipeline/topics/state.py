"""What topics keep from one run to the next: their members, ids and file names. It is one file, replaced whole."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import count
from pathlib import Path

from pydantic import BaseModel, ValidationError

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.pages import INDEX, PROFILE, TIMELINE, UNSORTED
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.atomic import write_text
from lumen_pipeline.store.home import Home

SLUG_BYTES = 72
RESERVED = {INDEX, PROFILE, TIMELINE, UNSORTED, "con", "prn", "aux", "nul"}
RESERVED |= {f"{port}{n}" for port in ("com", "lpt") for n in range(10)}


class KnownTopic(BaseModel):
    members: list[str]
    centroid: list[float]
    label: str = ""
    slug: str = ""
    chosen_hash: str = ""
    """The hash of the user's label, if the file name was made from one."""
    labelled_members: list[str] = []
    """The members at the time that the label was chosen."""


class TopicState(BaseModel):
    model: str = ""
    topics: dict[str, KnownTopic] = {}
    """As discovery and tagging left them, before the user's decisions."""
    held: dict[str, KnownTopic] = {}
    """The names of the topics that exist only by a decision."""
    shown: str = ""
    """The hash of the topics that were last named."""
    aliases: dict[str, str] = {}
    seen: dict[str, str] = {}
    """The hash of the text of each summary that has been considered."""
    outliers: list[str] = []
    """What the last discovery left outside every topic."""
    discovered: str = ""
    """The hash of the last discovery's input."""
    changes: int = 0
    """How many summaries have come, gone or changed since the last discovery."""

    @property
    def known(self) -> dict[str, KnownTopic]:
        return self.held | self.topics


def read_state(home: Home) -> TopicState:
    try:
        return TopicState.model_validate_json(_file(home).read_bytes())
    except FileNotFoundError:
        return TopicState()
    except ValidationError:
        raise LumenError(f"{_file(home)} is damaged: restore it, or delete it to discover topics afresh") from None


def write_state(home: Home, state: TopicState) -> None:
    write_text(_file(home), state.model_dump_json())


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
    successors = {topic_id: topic_id for topic_id in ids.values()}
    for topic_id, number in overlaps:
        successors.setdefault(topic_id, ids[number])
    followed = {old: successors[new] for old, new in aliases.items() if new in successors}
    return [ids[number] for number in range(len(clusters))], followed | {o: n for o, n in successors.items() if o != n}


def make_slug(label: str, taken: Collection[str]) -> str:
    """Return an unused file name for the label. Latin letters lose their accents, and other scripts stay readable."""
    plain = re.sub("(?<=[a-z])[\u0300-\u036f]+|['’]", "", unicodedata.normalize("NFKD", label).casefold())
    words = "".join(char if unicodedata.category(char)[0] in "LNM" else " " for char in plain).split()
    stem = unicodedata.normalize("NFC", "-".join(words)).encode()[:SLUG_BYTES].decode(errors="ignore").strip("-")
    stem = stem or "topic"
    candidates = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(slug for slug in candidates if slug not in taken and slug not in RESERVED)


def _file(home: Home) -> Path:
    return home.history / "topics.json"
