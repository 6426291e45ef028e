"""What is kept of the search index between runs."""

from dataclasses import dataclass
from typing import Annotated


@dataclass(frozen=True, slots=True)
class ShardPart:
    """One array of a month's share of the search index."""

    name: Annotated[str, "Which array it is."]
    data: Annotated[bytes, "The array."]
