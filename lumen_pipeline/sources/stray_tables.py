"""Tell a table of messages from one that only has columns of the same names, such as a reading list."""

import re
from collections.abc import Generator, Sequence
from itertools import chain, groupby, islice
from pathlib import PurePath

from lumen_pipeline.sources.dispatch import RECORDS_TO_DETECT, Records, read_items
from lumen_pipeline.sources.readers import rows
from lumen_pipeline.sources.readers.fields import ROLES, TIME_FIELDS, Record, first, label, lowered
from lumen_pipeline.sources.records import Item, Skip

HISTORY_NAME = re.compile(
    r"(?<![a-z])(?:chats?|messages|conversations?|summaries|transcripts?)(?![a-z])", re.IGNORECASE
)
STRAY = "nothing shows that this table holds a chat; if it does, add it as a source of its own"


def read_unless_stray(records: Records, path: PurePath, container: str | None) -> Generator[Item, None, bool]:
    """Like `read_items`, for a file that lies among others and that nobody named."""
    remaining = iter(records)
    opening = list(islice(remaining, RECORDS_TO_DETECT))
    values = [lowered(each[1]) for each in opening if not isinstance(each, Skip) and isinstance(each[1], dict)]
    is_table = values and all(rows.recognises(row) or (container and "summary" in row) for row in values)
    if is_table and not (HISTORY_NAME.search(path.name) or _is_chat(values)):
        yield Skip("the file", STRAY)
        return True
    return (yield from read_items(chain(opening, remaining), container))


def _is_chat(table: Sequence[Record]) -> bool:
    """It names conversations or roles, holds nothing but summaries with ids, or has speakers who take turns."""
    turns = [name for name, _ in groupby(label(first(row, "speaker", "sender")) for row in table)]
    return len(set(turns)) < len(turns) or any(
        first(row, *rows.CONVERSATION_FIELDS) is not None
        or str(first(row, "role", *rows.SPEAKER_FIELDS)).lower() in ROLES
        or row.keys() - {*TIME_FIELDS} == {"id", "summary"}
        for row in table
    )
