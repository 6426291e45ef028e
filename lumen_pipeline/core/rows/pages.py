"""Topic pages."""

from dataclasses import dataclass
from typing import Annotated

UNSORTED = "unsorted"  # the id and slug of the page for beliefs outside every topic
INDEX = "index"  # the slug of the page that links all others


@dataclass(frozen=True, slots=True)
class Synthesis:
    """One version of a topic's page."""

    topic_id: Annotated[str, "The topic."]
    version: Annotated[int, "From 1. It rises only when the page changes."]
    path: Annotated[str, "The file's name in the pages folder."]
    markdown: Annotated[str, "The page, without the user's notes."]
    brief: Annotated[str, "What matters most, in at most 400 tokens."]
