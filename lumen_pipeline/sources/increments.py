"""Tell what is new in a conversation that grows, so that only that is searched for secrets and stored."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.evidence import SourcePart
from lumen_pipeline.sources.records import Turn
from lumen_pipeline.sources.secrets import remove_secrets


@dataclass(frozen=True, slots=True)
class Increment:
    title: str
    texts: list[str]
    """Of all turns, without secrets."""
    new: Sequence[int]
    """The places of the turns to store."""
    progress: SourcePart | None


def increment(title: str, turns: Sequence[Turn], known: SourcePart | None, salt: object) -> Increment:
    """`known` says how far the last reading came. Without it, no progress is kept either."""
    # A leaf summary arrives later than the turns around it, so the run that only grows is that of the others.
    run = [place for place, turn in enumerate(turns) if not turn.covers]
    texts = [turn.text for turn in turns]

    def checksum(count: int, secret: Collection[int]) -> str:
        # A hash over a secret could be searched.
        seen = [
            (turn.id, turn.role, turn.speaker, turn.said_at, turn.withdrawn, None if number in secret else turn.text)
            for number, turn in enumerate(turns[place] for place in run[:count])
        ]
        return content_hash(salt, remove_secrets([title]), seen)

    def scrubbed(places: Collection[int]) -> tuple[str, list[str]]:
        filled = [place for place in sorted(places) if texts[place]]
        heading, *found = remove_secrets([title, *(texts[place] for place in filled)])
        changes = dict(zip(filled, found, strict=True))
        return heading, [changes.get(place, text) for place, text in enumerate(texts)]

    new: Sequence[int] = range(len(turns))
    result = None
    if known and 0 < known.turns <= len(run) and known.checksum == checksum(known.turns, {*known.secret_places}):
        old = set(run[: known.turns - 1])
        fresh = [place for place in new if place not in old or turns[place].role == "summary"]
        # A new turn may repeat an old secret, or answer the question before it.
        watched = {*fresh, *(run[number] for number in known.secret_places)}
        filled = [place for place, text in enumerate(texts) if text]
        asking = (before for before, place in pairwise(filled) if place in watched)
        partial = scrubbed({*watched, *asking})
        # A new secret may also stand in an old turn, so it takes a whole pass.
        if all(partial[1][place] == texts[place] for place in fresh):
            new, result = fresh, partial
    heading, safe = result or scrubbed(new)
    if known:
        secret = tuple(number for number, place in enumerate(run) if safe[place] != texts[place])
        known = replace(known, turns=len(run), checksum=checksum(len(run), {*secret}), secret_places=secret)
    return Increment(heading, safe, new, known)
