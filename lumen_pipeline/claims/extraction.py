"""Extract claims from user messages and summaries with the built-in tagger and writer."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lumen_pipeline.claims.passages import Turn, frame_of, quote_fields, turns_of
from lumen_pipeline.claims.statements import (
    Prompt,
    finish_statement,
    matches_quote,
    prompt_for,
    quoted_statement,
    restate_quote,
    spoken_name,
    stands_alone,
    write_drafts,
)
from lumen_pipeline.claims.tagging import TaggedPassage, find_projects, is_common_noun, project_at, tag_sources
from lumen_pipeline.claims.verification import check_grounding
from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.language.detection import is_english
from lumen_pipeline.language.markers import is_hedged
from lumen_pipeline.models.classifier import calibrated
from lumen_pipeline.models.suite import Models
from lumen_pipeline.models.tagger import Span
from lumen_pipeline.models.writer import Draft

MIN_SPAN_SCORE = 0.25  # the tagger's score below which the writer is not asked
CLEAN_SPAN_SCORE = 0.95  # from here, a cleanly typed sentence is restated without the writer
MIN_FLUENCY = 0.82  # the writer's fluency below which the speaker's own words are safer
CLEAN_FLUENCY, RESTATED_FLUENCY = 0.97, 0.9
MIN_FACT_PROBABILITY = 0.5  # however good its sentence, a claim needs this probability of being a lasting fact


@dataclass(frozen=True, slots=True)
class Candidate:
    """A span that the tagger marks as a fact."""

    turn: Turn
    tagged: TaggedPassage
    span: Span
    project: str | None
    speaker: str

    @property
    def quote(self) -> str:
        return self.tagged.passage.text[self.span.start : self.span.end]

    @property
    def prompt(self) -> Prompt:
        return prompt_for(self.tagged.passage, self.span.start, self.span.end)

    @property
    def restated(self) -> str | None:
        is_own = self.turn.message.role == "user"
        sentence = restate_quote(self.quote, self.span, spoken_name(self.speaker)) if is_own else None
        return sentence if sentence and stands_alone(sentence) else None

    @property
    def quoted(self) -> str | None:
        return (
            quoted_statement(self.quote, self.span, spoken_name(self.speaker))
            if self.turn.message.role == "user"
            else None
        )

    @property
    def is_clean(self) -> bool:
        """Return True if the span is surely a fact, and is a whole sentence with a capital and punctuation."""
        text, span = self.tagged.passage.text, self.span
        is_closed = text[span.end : span.end + 1] in (".", ",", "!") or text.startswith(" and I", span.end)
        return span.score >= CLEAN_SPAN_SCORE and self.quote[0].isupper() and is_closed and self.restated is not None


@dataclass(frozen=True, slots=True)
class Proposal:
    """A claim with the models' raw scores, before the threshold is applied."""

    claim: Claim
    chances: tuple[float, float, float]
    """The tagger's score, and the writer's worth and fluency."""

    def fact_probability(self, card: Mapping[str, Any]) -> float:
        """Return the probability that the quote states a lasting fact, calibrated by the writer's model card."""
        return calibrated(card["fact"], self.chances[:2])

    def scored(self, card: Mapping[str, Any]) -> Claim:
        """Return the claim with its score: the probability that the quote is a fact and the sentence is right."""
        return replace(
            self.claim, score=round(self.fact_probability(card) * calibrated(card["sentence"], self.chances[2:]), 3)
        )


def extract_claims(conversations: Sequence[Message], wanted: Collection[str], models: Models, user: str) -> list[Claim]:
    """Return the claims in the messages whose keys are `wanted`. The rest of each conversation is context."""
    claims: dict[tuple[str, str], Claim] = {}
    card = models.writer.weights.card
    for proposal in propose(conversations, wanted, models, user):
        if proposal.fact_probability(card) >= MIN_FACT_PROBABILITY:
            claims.setdefault((proposal.claim.message_key, proposal.claim.statement), proposal.scored(card))
    return sorted(claims.values(), key=lambda claim: claim.order)


def propose(conversations: Sequence[Message], wanted: Collection[str], models: Models, user: str) -> list[Proposal]:
    """Return a proposal for each span that can be made into a sentence, however low its scores."""
    turns, wanted = turns_of(conversations), set(wanted)
    every = _candidates(turns, tag_sources(turns, models), user)
    candidates = [each for each in every if each.turn.message.message_key in wanted]
    asked = [each for each in candidates if not each.is_clean]
    marked = [(each.tagged.passage, each.span) for each in asked]
    drafts = iter(write_drafts(marked, [each.turn.keys for each in asked], models.writer))
    made = (_proposal(each, Draft(each.span.score) if each.is_clean else next(drafts)) for each in candidates)
    return [proposal for proposal in made if proposal]


def claim_of(candidate: Candidate, sentence: str) -> Claim:
    message, span, name = candidate.turn.message, candidate.span, spoken_name(candidate.speaker)
    assert span.frame != "confirmation"
    start, end = candidate.tagged.offset + span.start, candidate.tagged.offset + span.end
    # In a project's summary, whatever does not mention the user is about the project.
    is_about_project = span.frame == "project" or (message.role == "summary" and name not in sentence)
    project = candidate.project if is_about_project else None
    return Claim(
        claim_id=content_hash(message.message_key, start, end, candidate.quote),
        subject=project or candidate.speaker,
        statement=finish_statement(sentence, span, name, project, message.said_on),
        kind=span.kind,
        frame=frame_of(span.frame, span.kind),
        speaker=candidate.speaker,
        **quote_fields(message, start, end),
        hedged=is_hedged(candidate.quote),
        marks_change=span.marks_change,
    )


def _candidates(
    turns: Mapping[str, Turn], by_message: Mapping[str, list[TaggedPassage]], user: str
) -> Iterator[Candidate]:
    named: defaultdict[str, set[str]] = defaultdict(set)
    for key, turn in turns.items():
        message, found = turn.message, by_message.get(key, [])
        ranges = [(each.offset + start, each.offset + end) for each in found for start, end in each.tags.projects]
        mentions, earlier = find_projects(message, ranges), named[message.conversation_key]
        # A conversation stays with its project only while it has named no other.
        inherited = min(earlier) if len(earlier) == 1 and not mentions else None
        for tagged in found:
            title = tagged.tags.title_project
            inherited = title if title and not is_common_noun(title, message.text) else inherited
            for span in tagged.tags.spans:
                if _may_be_fact(span, tagged):
                    project = project_at(mentions, tagged.offset + span.start, tagged.offset + span.end)
                    yield Candidate(turn, tagged, span, project or inherited, message.voice(user))
        earlier.update(mention.name for mention in mentions)


def _may_be_fact(span: Span, tagged: TaggedPassage) -> bool:
    if span.frame == "confirmation" or span.score < MIN_SPAN_SCORE:
        return False
    if tagged.passage.role != "user":
        return tagged.passage.role == "summary" or span.kind == "causal"
    others = (each for each in tagged.tags.stretches if each.voice in ("material", "invention"))
    covered = sum(max(min(each.end, span.end) - max(each.start, span.start), 0) for each in others)
    return 2 * covered < span.end - span.start


def _proposal(candidate: Candidate, draft: Draft) -> Proposal | None:
    """Choose the writer's sentence, or the speaker's own words if that is missing, not fluent or not grounded."""
    sentence = candidate.prompt.restore(draft.sentence, spoken_name(candidate.speaker)) if draft.sentence else ""
    options = [(sentence, draft.fluency)] if stands_alone(sentence) and matches_quote(sentence, candidate.quote) else []
    if own := candidate.restated or candidate.quoted:
        rank = len(options) if draft.fluency >= MIN_FLUENCY else 0
        options.insert(rank, (own, CLEAN_FLUENCY if candidate.is_clean else RESTATED_FLUENCY))
    proposals = [
        Proposal(claim_of(candidate, text), (candidate.span.score, draft.worth, fluency))
        for text, fluency in options
        if is_english(text)
    ]
    turn, speaker = candidate.turn, candidate.speaker
    people = {speaker, *(message.speaker for message in turn.context if message.speaker)}
    return min(proposals, key=lambda each: bool(check_grounding(each.claim, turn, people, speaker)), default=None)
