"""Which belief goes where on a page, and in what order."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from typing import Literal

from lumen_pipeline.core.rows.beliefs import Belief, Contradiction, Support
from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.core.rows.pages import UNSORTED
from lumen_pipeline.language.words import tokenise

Section = Literal["declared", "established", "stated", "hypotheses", "doubted", "inferred", "fading"]
Standing = Literal["firm", "unconfirmed", "undecided", "suspect", "faded", "ended"]
Order = tuple[datetime, str, int, int, str]

BAND_ORDER = {"HIGH": 0, "MED": 1, "LOW": 2, "decayed": 3}
# What stays true is worth more to a reader than what once happened. Users' own frames come in the middle.
FRAME_ORDER = {"permanent": 0, "preference": 1, "situation": 1, "project": 1, "plan": 2, "event": 3}


class Entry:
    """A belief, its claims from first to last, and its topic. What every page asks of it is worked out once."""

    __slots__ = ("_words", "belief", "claims", "current", "first", "id", "last", "standing", "topic_id")

    def __init__(self, belief: Belief, claims: tuple[Claim, ...], topic_id: str) -> None:
        self.belief, self.claims, self.topic_id = belief, claims, topic_id
        self.id = belief.belief_id
        self.current = belief.state != "superseded"
        # When it was first and last said. A belief that the user declared has no claims.
        self.first: Order = claims[0].order if claims else (belief.valid_from, "", 0, 0, belief.belief_id)
        self.last = claims[-1].order if len(claims) > 1 else self.first
        self.standing = self._standing()
        self._words: list[str] | None = None

    @property
    def words(self) -> list[str]:
        if self._words is None:
            self._words = tokenise(self.belief.statement)
        return self._words

    @property
    def cited(self) -> tuple[Claim, ...]:
        """The first time that it was said and, if another conversation repeats it, the last."""
        if not self.claims:
            return ()
        first, last = self.claims[0], self.claims[-1]
        return (first,) if first.conversation_key == last.conversation_key else (first, last)

    @property
    def section(self) -> Section:
        belief = self.belief
        if belief.state == "suspect":
            return "doubted"
        if belief.origin == "inferred":
            return "inferred"
        if belief.origin == "declared":
            return "declared"
        if all(claim.hedged for claim in self.claims) and belief.band != "decayed":
            return "hypotheses" if belief.witnesses > 1 else "doubted"
        if not belief.sure and belief.band != "decayed":
            return "doubted"
        if belief.band in ("LOW", "decayed"):
            return "fading"
        confirmed = belief.last_confirmed_at > self.claims[-1].said_at
        return "established" if belief.witnesses > 1 or confirmed else "stated"

    def _standing(self) -> Standing:
        """Return whether it is told among what stands, or else why it is open."""
        belief = self.belief
        if belief.state in ("superseded", "suspect"):
            return "ended" if belief.state == "superseded" else "suspect"
        if belief.state == "decayed" or (belief.frame == "plan" and belief.band == "LOW"):
            return "faded"
        confirmed = belief.origin == "declared" or belief.last_confirmed_at > self.claims[-1].said_at
        if not confirmed and self.claims[0].hedged and all(claim.hedged for claim in self.claims):
            return "undecided"
        return "firm" if belief.sure and belief.origin != "inferred" else "unconfirmed"

    @property
    def rank(self) -> tuple[object, ...]:
        """The sort key. It uses bands and not confidence, so that the order does not drift from night to night."""
        belief = self.belief
        recency = -belief.last_confirmed_at.toordinal()
        return (
            BAND_ORDER[belief.band],
            -belief.witnesses,
            FRAME_ORDER.get(belief.frame, 2),
            recency,
            self.first,
        )


@dataclass(frozen=True, slots=True)
class Pair:
    """Two beliefs in tension, or one and its successor."""

    earlier: Entry
    later: Entry
    contradiction: Contradiction | None


@dataclass(slots=True)
class Outline:
    """The beliefs of one page, sorted into its sections."""

    zone: tzinfo
    """The zone whose days are shown."""
    entries: list[Entry] = field(default_factory=list)
    tensions: list[Pair] = field(default_factory=list)
    nuances: list[Pair] = field(default_factory=list)
    changes: list[Pair] = field(default_factory=list)
    compared: set[frozenset[str]] = field(default_factory=set)
    """The pairs of belief ids that have been ruled on, whatever came of it."""

    @property
    def sections(self) -> dict[Section, list[Entry]]:
        """The entries that are in no tension and no change, by section."""
        paired = {entry.id for pair in self.tensions for entry in (pair.earlier, pair.later)}
        paired |= {pair.earlier.id for pair in self.changes}
        found: dict[Section, list[Entry]] = defaultdict(list)
        for entry in self.entries:
            if entry.id not in paired:
                found[entry.section if entry.current else "fading"].append(entry)
        return found


def outline_pages(
    topic_ids: set[str],
    beliefs: Sequence[Belief],
    claims: Sequence[Claim],
    supports: Sequence[Support],
    contradictions: Sequence[Contradiction],
    zone: tzinfo,
) -> dict[str, Outline]:
    """Return an outline for each topic, and one for any other beliefs."""
    entries = entries_of(topic_ids, beliefs, claims, supports)
    pages_of = {belief_id: {entry.topic_id} for belief_id, entry in entries.items()}
    return outlines_of(topic_ids.union(*pages_of.values()), entries, pages_of, contradictions, zone)


def outlines_of(
    page_ids: Collection[str],
    entries: Mapping[str, Entry],
    pages_of: Mapping[str, set[str]],
    contradictions: Sequence[Contradiction],
    zone: tzinfo,
) -> dict[str, Outline]:
    """Return an outline for each of these pages. `pages_of` gives a belief's pages. A pair across pages is on both."""
    outlines = {page: Outline(zone) for page in sorted(page_ids)}
    wanted = set(page_ids)
    links = {(row.earlier_belief_id, row.later_belief_id): row for row in contradictions}
    for (first, second), link in links.items():
        earlier, later = entries.get(first), entries.get(second)
        if not (earlier and later):
            continue
        is_open = earlier.current and later.current and link.resolution in ("open", "held")
        for page in wanted & (pages_of[first] | pages_of[second]):
            outline = outlines[page]
            outline.compared.add(frozenset((first, second)))
            if is_open:
                (outline.nuances if link.kind == "nuance" else outline.tensions).append(Pair(earlier, later, link))
    shown = (entry for entry in entries.values() if not wanted.isdisjoint(pages_of[entry.id]))
    for entry in sorted(shown, key=lambda entry: entry.rank):
        for page in wanted & pages_of[entry.id]:
            outlines[page].entries.append(entry)
    for entry in entries.values():
        if not entry.current and (successor := entries.get(entry.belief.superseded_by or "")):
            for page in wanted & (pages_of[entry.id] | pages_of[successor.id]):
                outlines[page].changes.append(Pair(entry, successor, links.get((entry.id, successor.id))))
    for outline in outlines.values():
        for pairs in (outline.tensions, outline.nuances, outline.changes):
            pairs.sort(key=lambda pair: (pair.later.first, pair.earlier.first), reverse=True)
    return outlines


def entries_of(
    topic_ids: set[str], beliefs: Sequence[Belief], claims: Sequence[Claim], supports: Sequence[Support]
) -> dict[str, Entry]:
    """Return the beliefs to show. Those that the user has rejected, or that have lost every quote, are left out."""
    by_id = {claim.claim_id: claim for claim in claims}
    evidence = defaultdict(list)
    for support in supports:
        if support.claim_id in by_id:
            evidence[support.belief_id].append(by_id[support.claim_id])
    for found in evidence.values():
        if len(found) > 1:
            found.sort(key=lambda claim: claim.order)
    return {
        belief.belief_id: Entry(
            belief,
            tuple(evidence.get(belief.belief_id, ())),
            belief.topic_id if belief.topic_id is not None and belief.topic_id in topic_ids else UNSORTED,
        )
        for belief in beliefs
        if (belief.belief_id in evidence or belief.origin == "declared")
        and belief.state not in ("disputed", "contracted")
    }
