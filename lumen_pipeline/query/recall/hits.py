"""Turn ranked messages into hits: the belief that a message holds on the question, or else its own words."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from lumen_pipeline.beliefs.model import RETIRED, belief_at
from lumen_pipeline.core.rows.beliefs import Belief
from lumen_pipeline.language.passages import PASSAGE_CHARACTERS, lead_in, windows
from lumen_pipeline.query.recall.broad import Listing
from lumen_pipeline.query.recall.catalogue import Catalogue, StoredMessage, SupportingClaim
from lumen_pipeline.query.recall.question import Question
from lumen_pipeline.query.recall.ranking import Candidate, Ranking
from lumen_pipeline.query.recall.scope import Scope
from lumen_pipeline.query.voices import NotOwn, Segment, not_own, split_by_voice, warning

# A hit shows a belief if it fits nearly as well as the passage. Else the message was found for its other words.
BELIEF_SHARE = 0.7
RETIRED_SHARE = 0.85
SEARCHED_CHARACTERS = 40_000

WITHDRAWN = ("disputed", "contracted")

RELEVANT = 0.39
SCORE_MARGIN = 7.0


class CandidateRows:
    """The store's rows for one search: the candidates' beliefs, the declared ones, their successors and rivals."""

    def __init__(
        self,
        catalogue: Catalogue,
        candidates: Sequence[Candidate],
        scope: Scope,
        clock: datetime,
        listed: Sequence[str] = (),
    ) -> None:
        known = scope.known
        keys = [candidate.message_key for candidate in candidates]
        self.messages = catalogue.messages(keys + [each.previous_key for each in candidates if each.previous_key])
        self.not_own, self.voices = catalogue.not_own, catalogue.voices
        self.kinds, self.people = catalogue.kinds, catalogue.people
        self._project_of, self._repository_of = catalogue.project_of, catalogue.repository_of
        self.foreign_messages = scope.foreign_messages
        self._rivals, self._possible_successors = catalogue.rivals, catalogue.possible_successors
        found: dict[str, Belief] = {}

        def add(belief_id: str) -> None:
            for version in () if belief_id in scope.foreign_beliefs else catalogue.versions[belief_id]:
                if version.known_from <= known and (version.known_to is None or known < version.known_to):
                    found[belief_id] = belief_at(version, clock)

        waiting = [
            *catalogue.declared,
            *listed,
            *(belief_id for key in keys for belief_id in catalogue.believed_in[key]),
        ]
        while waiting:
            if (belief_id := waiting.pop()) not in found:
                add(belief_id)
                if belief_id in found:
                    waiting += filter(None, (found[belief_id].superseded_by, *self._possible_successors[belief_id]))
        for rival in {rival for belief_id in found for rival in self._rivals[belief_id]} - found.keys():
            add(rival)
        self.beliefs = dict(sorted(found.items(), key=lambda item: (item[1].valid_from, item[0])))
        self.claims_of = {
            each: [claim for claim in catalogue.supporting_claims[each] if claim.said_at <= known]
            for each in self.beliefs
        }
        self.claims_in: dict[str, list[tuple[SupportingClaim, Belief]]] = defaultdict(list)
        for belief in self.beliefs.values():
            for claim in self.claims_of[belief.belief_id]:
                self.claims_in[claim.message_key].append((claim, belief))

    def current(self, belief: Belief) -> Belief | None:
        """Return the belief that now holds in place of a superseded one, after any number of changes."""
        latest = belief
        for _ in self.beliefs:
            if latest.superseded_by not in self.beliefs:
                break
            latest = self.beliefs[latest.superseded_by]
        return None if latest.state in RETIRED or latest is belief else latest

    def possibly_current(self, belief: Belief) -> Belief | None:
        """Return the latest belief that may have replaced one that still stands."""
        others = (self.beliefs.get(other) for other in self._possible_successors[belief.belief_id])
        later = [other for other in others if other and other.state not in WITHDRAWN and belief.state not in RETIRED]
        return max(later, key=lambda other: (other.valid_from, other.belief_id), default=None)

    def rivals(self, belief: Belief) -> tuple[Belief, ...]:
        others = (self.beliefs.get(other) for other in self._rivals[belief.belief_id])
        return tuple(other for other in others if other and other.state not in RETIRED and belief.state not in RETIRED)

    def entities_of(self, belief: Belief | None, message_key: str | None) -> set[str]:
        """Return the ids of what a belief is about, or for other words, of their message's project."""
        if belief:
            return set(filter(None, (belief.entity_id, self._project_of.get(belief.belief_id))))
        key = message_key or ""
        beside = (self._project_of.get(each.belief_id) for _, each in self.claims_in[key])
        return set(filter(None, [self._repository_of[key]] if key in self._repository_of else beside))

    def origins(self, *beliefs: Belief | None) -> list[str]:
        """Return the keys of the messages that the beliefs rest on."""
        return [claim.message_key for belief in beliefs if belief for claim in self.claims_of[belief.belief_id]]


@dataclass(frozen=True, slots=True, kw_only=True)
class Hit:
    """One result of a search."""

    statement: str
    """The belief's statement. Where there is no belief, the passage, after a warning if it is not own words."""
    belief: Belief | None
    quote: str
    """The exact words in the first message. Empty for a belief that the user declared."""
    passage: str
    """The part of that message that fits the question best."""
    not_own_words: NotOwn | None = None
    """Set if the quote and the passage are pasted or invented, so that an "I" in them is not the speaker."""
    speaker: str
    said_at: datetime
    conversation_id: str | None
    message_ids: tuple[str, ...]
    message_keys: tuple[str, ...]
    score: float
    """It orders the hits of one question."""
    relevance: float
    """From 0 to about 1, comparable between questions."""
    in_reply_to: str = ""
    """The question that the turn before ended with."""
    replaced_by: Belief | None = None
    possibly_replaced_by: Belief | None = None
    """A later belief that suggests a change, but not surely enough to end this one."""
    rivals: tuple[Belief, ...] = ()
    """The beliefs in open tension with it."""
    outdated: tuple[Belief, ...] = ()
    """Other beliefs that rest on the passage and no longer hold."""
    origins: tuple[str, ...] = ()
    """The keys of all the messages that any of this comes from."""
    only_asks: bool = False
    """True if a question found only an earlier question, which answers nothing."""
    listing: Listing | None = None
    """Set if a broad question was asked, and all the hits together are the answer."""


def hit_on_message(candidate: Candidate, question: Question, ranking: Ranking, rows: CandidateRows) -> Hit:
    """Return the hit for a ranked message: its best passage, under a belief if one fits nearly as well."""
    message = rows.messages[candidate.message_key]
    # Keyword search also reads the code and the far parts of a message, which have no vector.
    spans = (
        dict.fromkeys(windows(message.text, 0, min(len(message.text), SEARCHED_CHARACTERS)), 0.0) | candidate.passages
    )
    fits = {(start, end): ranking.fit(message.text[start:end], cosine) for (start, end), cosine in spans.items()}
    window = max(fits, key=lambda span: (fits[span], span in candidate.passages))
    segments = split_by_voice(message.text, *window, rows.not_own[message.message_key])
    start, end, kind = _best_segment(message, segments, question, ranking)
    hit, made = (
        _hit_on_passage(candidate, Segment(start, end, kind), window[0] == 0, rows),
        rows.claims_in[message.message_key],
    )
    best, chosen = -1 if message.message_key in rows.foreign_messages else BELIEF_SHARE * fits[window], None
    for claim, belief in made:
        fit = ranking.fit(f"{belief.statement} {claim.quote}", candidate.claims.get(claim.claim_id, 0))
        # A belief that quotes all of the passage is what the passage says.
        quoted = min(claim.quote_end, end) - max(claim.quote_start, start)
        fit = max(fit, fits[window] * quoted / max(end - start, 1))
        if (fit := fit * (RETIRED_SHARE if belief.state in RETIRED else 1)) > best:
            best, chosen = fit, (belief, claim)
    return with_belief(hit, *chosen, rows) if chosen else hit


def hit_on_span(candidate: Candidate, span: tuple[int, int], rows: CandidateRows) -> Hit:
    """Return the hit for some words of a message, with the passage around them."""
    message, (start, end) = rows.messages[candidate.message_key], span
    around = [
        each
        for each in windows(message.text, 0, min(len(message.text), end + PASSAGE_CHARACTERS))
        if each[0] < end and start < each[1]
    ]
    first, last = around[0][0], around[-1][1]
    segments = split_by_voice(message.text, first, last, rows.not_own[message.message_key])
    segment = max(segments, key=lambda each: min(each.end, end) - max(each.start, start))
    hit, words = _hit_on_passage(candidate, segment, first == 0, rows), message.text[start:end]
    return replace(hit, statement=warning(hit.not_own_words) + words, quote=words)


def hit_on_belief(belief: Belief, score: float, relevance: float, rows: CandidateRows) -> Hit:
    """Return the hit for a belief, with its latest quote if it has one."""
    claim = next(reversed(rows.claims_of[belief.belief_id]), None)
    hit = Hit(
        statement=belief.statement,
        belief=belief,
        quote="",
        passage=claim.quote if claim else "",
        speaker=claim.speaker if claim and belief.origin != "summary" else f"({belief.origin})",
        said_at=claim.said_at if claim else belief.valid_from,
        conversation_id=claim.conversation_id if claim else None,
        message_ids=(claim.message_id,) if claim else (),
        message_keys=(claim.message_key,) if claim else (),
        score=score,
        relevance=relevance,
    )
    return with_belief(hit, belief, claim, rows)


def relevant(hits: Sequence[Hit]) -> list[Hit]:
    """Return the hits near the best and the relevant beliefs, or none unless one of the first five is relevant.

    An earlier question is never among them.
    """
    hits = [hit for hit in hits if not hit.only_asks]
    if not any(hit.relevance >= RELEVANT for hit in hits[:5]):
        return []
    least = hits[0].score - SCORE_MARGIN
    return [hit for hit in hits if hit.score >= least or (hit.belief and hit.relevance >= RELEVANT)]


def _hit_on_passage(candidate: Candidate, segment: Segment, is_opening: bool, rows: CandidateRows) -> Hit:
    message, (start, end, kind) = rows.messages[candidate.message_key], segment
    passage, made = message.text[start:end].strip(), rows.claims_in[message.message_key]
    before = rows.messages.get(candidate.previous_key or "")
    lead = lead_in(before.text) if before and is_opening else ""
    if before and (at := before.text.rfind(lead)) >= 0:
        lead = "" if not_own(at, at + len(lead), rows.not_own[before.message_key]) else lead
    within = [belief for claim, belief in made if claim.quote_start < end and start < claim.quote_end]
    outdated = tuple(dict.fromkeys(belief for belief in within if belief.state in RETIRED))
    return Hit(
        statement=warning(kind) + passage,
        belief=None,
        quote=passage,
        passage=passage,
        not_own_words=kind,
        speaker=message.speaker if message.role == "user" and message.speaker else f"({message.role})",
        said_at=message.said_at,
        conversation_id=message.conversation_id,
        message_ids=(message.message_id,),
        message_keys=(message.message_key,),
        score=candidate.score,
        relevance=candidate.relevance,
        in_reply_to=lead if lead.endswith(("?", "？")) else "",
        outdated=outdated,
        origins=(message.message_key, *([before.message_key] if before and lead else []), *rows.origins(*outdated)),
    )


def _best_segment(message: StoredMessage, segments: list[Segment], question: Question, ranking: Ranking) -> Segment:
    """Choose the part of a window to show, so that a passage never mixes own words with others."""

    def preference(segment: Segment) -> tuple[bool, float, bool, int]:
        words = ranking.fit(message.text[segment.start : segment.end], 0)
        sought = question.wants_pasted and segment.not_own is not None
        own = question.wants_own_words and segment.not_own is None and words > 0
        return sought, words, own, segment.end - segment.start

    return max(segments, key=preference) if len(segments) > 1 else segments[0]


def with_belief(hit: Hit, belief: Belief, claim: SupportingClaim | None, rows: CandidateRows) -> Hit:
    """Return the hit with a belief as its statement, and with that belief's quote, successor and rivals."""
    quote = claim.quote if claim else ""
    kind = not_own(claim.quote_start, claim.quote_end, rows.not_own[claim.message_key]) if claim else None
    if kind != hit.not_own_words or not rows.foreign_messages.isdisjoint(hit.message_keys):
        hit = replace(hit, passage=quote, not_own_words=kind, in_reply_to="")
    current, possible, rivals = rows.current(belief), rows.possibly_current(belief), rows.rivals(belief)
    return replace(
        hit,
        statement=belief.statement,
        belief=belief,
        quote=quote,
        replaced_by=current,
        possibly_replaced_by=possible,
        rivals=rivals,
        origins=tuple(dict.fromkeys([*hit.origins, *rows.origins(belief, current, possible, *rivals)])),
        outdated=tuple(other for other in hit.outdated if other != belief),
    )
