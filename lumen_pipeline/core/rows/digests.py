"""What the digests have told."""

from dataclasses import dataclass
from typing import Annotated, Literal

NewsKind = Literal["learned", "changed", "question", "goal", "finding", "resonance"]


@dataclass(frozen=True, slots=True)
class Told:
    """One piece of news that a digest has covered, by name or in a count. It holds no text."""

    kind: Annotated[NewsKind, "learned, changed, question, goal, finding or resonance."]
    item_id: Annotated[str, "The belief, question, goal's event, finding or thought."]
    day: Annotated[str, "The digest's UTC date."]
