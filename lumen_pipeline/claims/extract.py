"""Find the lasting facts in people's words and in upstream summaries."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lumen_pipeline.claims.context import Turn, turns_of
from lumen_pipeline.claims.drafting import write_drafts
from lumen_pipeline.claims.grounding import check_grounding
from lumen_pipeline.claims.language import is_served
from lumen_pipeline.claims.markers import is_hedged
from lumen_pipeline.claims.projects import is_ordinary, mentions_in, project_at
from lumen_pipeline.claims.prompt import Prompt, prompt_for
from lumen_pipeline.claims.quoting import frame_of, quoting
from lumen_pipeline.claims.statement import as_said, finish, own_words, spoken_name, stands_alone, tells
from lumen_pipeline.claims.tagging import Reading, read_turns
from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.models.classifier import calibrated
from lumen_pipeline.models.suite import Models
from lumen_pipeline.models.tagger import Span
from lumen_pipeline.models.writer import Draft

LEAST_SPAN = 0.25  # the tagger's score below which the writer is not asked
SURE_SPAN = 0.95  # from here, a tidy sentence needs no writer
SURE_SENTENCE = 0.82  # the writer's fluency below which the speaker's own words are safer
TIDY_FLUENCY, OWN_WORDS_FLUENCY = 0.97, 0.9
LEAST_FACT = 0.5  # however good its sentence, a claim needs this probability of being a lasting fact


@dataclass(frozen=True, slots=True)
class Candidate:
    """Words that the tagger takes for a fact."""

    turn: Turn
    reading: Reading
    span: Span
    project: str | None
    speaker: str

    @property
    def quote(self) -> str:
        return self.reading.passage.text[self.span.start : self.span.end]

    @property
    def prompt(self) -> Prompt:
        return prompt_for(self.reading.passage, self.span.start, self.span.end)

    @property
    def own_words(self) -> str | None:
        is_own = self.turn.message.role == "user"
        sentence = own_words(self.quote, self.span, spoken_name(self.speaker)) if is_own else None
        return sentence if sentence and stands_alone(sentence) else None

    @property
    def as_said(self) -> str | None:
        return as_said(self.quote, self.span, spoken_name(self.speaker)) if self.turn.message.role == "user" else None

    @property
    def is_tidy(self) -> bool:
        """Whether it is surely a fact, and a whole sentence that was typed with care."""
        text, span = self.reading.passage.text, self.span
        is_closed = text[span.end : span.end + 1] in (".", ",", "!") or text.startswith(" and I", span.end)
        return span.score >= SURE_SPAN and self.quote[0].isupper() and is_closed and self.own_words is not None


@dataclass(frozen=True, slots=True)
class Proposal:
    claim: Claim
    chances: tuple[float, float, float]
    """The tagger's score, and the writer's worth and fluency."""

    def fact(self, card: Mapping[str, Any]) -> float:
        """The probability that the words tell a lasting fact, by the writer's card."""
        return calibrated(card["fact"], self.chances[:2])

    def scored(self, card: Mapping[str, Any]) -> Claim:
        """The words must be a fact, and the sentence must be right. Neither makes up for the other."""
        return replace(self.claim, score=round(self.fact(card) * calibrated(card["sentence"], self.chances[2:]), 3))


def extract_claims(conversations: Sequence[Message], wanted: Collection[str], models: Models, user: str) -> list[Claim]:
    """The claims in the messages whose keys are `wanted`. The rest of each conversation is context."""
    claims: dict[tuple[str, str], Claim] = {}
    card = models.writer.weights.card
    for proposal in propose(conversations, wanted, models, user):
        if proposal.fact(card) >= LEAST_FACT:
            claims.setdefault((proposal.claim.message_key, proposal.claim.statement), proposal.scored(card))
    return sorted(claims.values(), key=lambda claim: claim.order)


def propose(conversations: Sequence[Message], wanted: Collection[str], models: Models, user: str) -> list[Proposal]:
    """A claim for each span that can be made a sentence, however doubtful."""
    turns, wanted = turns_of(conversations), set(wanted)
    every = _candidates(turns, read_turns(turns, models.tagger), user)
    candidates = [each for each in every if each.turn.message.message_key in wanted]
    asked = [each for each in candidates if not each.is_tidy]
    marked = [(each.reading.passage, each.span) for each in asked]
    drafts = iter(write_drafts(marked, [each.turn.keys for each in asked], models.writer))
    made = (_proposal(each, Draft(each.span.score) if each.is_tidy else next(drafts)) for each in candidates)
    return [proposal for proposal in made if proposal]


def _candidates(turns: Mapping[str, Turn], readings: Mapping[str, list[Reading]], user: str) -> Iterator[Candidate]:
    named: defaultdict[str, set[str]] = defaultdict(set)
    for key, turn in turns.items():
        message, found = turn.message, readings.get(key, [])
        places = [(each.offset + start, each.offset + end) for each in found for start, end in each.tags.projects]
        mentions, earlier = mentions_in(message, places), named[message.conversation_key]
        # A conversation stays with its project only while it has named no other.
        standing = min(earlier) if len(earlier) == 1 and not mentions else None
        for reading in found:
            title = reading.tags.title_project
            standing = title if title and not is_ordinary(title, message.text) else standing
            for span in reading.tags.spans:
                if _may_be_fact(span, reading):
                    project = project_at(mentions, reading.offset + span.start, reading.offset + span.end)
                    yield Candidate(turn, reading, span, project or standing, message.voice(user))
        earlier.update(mention.name for mention in mentions)


def _may_be_fact(span: Span, reading: Reading) -> bool:
    if span.frame == "confirmation" or span.score < LEAST_SPAN:
        return False
    if reading.passage.role != "user":
        return reading.passage.role == "summary" or span.kind == "causal"
    others = (each for each in reading.tags.stretches if each.voice in ("material", "invention"))
    covered = sum(max(min(each.end, span.end) - max(each.start, span.start), 0) for each in others)
    return 2 * covered < span.end - span.start


def _proposal(candidate: Candidate, draft: Draft) -> Proposal | None:
    """The writer's sentence; or the speaker's own words, where that is missing, unsure or strays from the source."""
    sentence = candidate.prompt.restore(draft.sentence, spoken_name(candidate.speaker)) if draft.sentence else ""
    options = [(sentence, draft.fluency)] if stands_alone(sentence) and tells(sentence, candidate.quote) else []
    if own := candidate.own_words or candidate.as_said:
        place = len(options) if draft.fluency >= SURE_SENTENCE else 0
        options.insert(place, (own, TIDY_FLUENCY if candidate.is_tidy else OWN_WORDS_FLUENCY))
    proposals = [
        Proposal(claim_of(candidate, text), (candidate.span.score, draft.worth, fluency))
        for text, fluency in options
        if is_served(text)
    ]
    turn, speaker = candidate.turn, candidate.speaker
    people = {speaker, *(message.speaker for message in turn.context if message.speaker)}
    return min(proposals, key=lambda each: bool(check_grounding(each.claim, turn, people, speaker)), default=None)


def claim_of(candidate: Candidate, sentence: str) -> Claim:
    message, span, name = candidate.turn.message, candidate.span, spoken_name(candidate.speaker)
    assert span.frame != "confirmation"
    start, end = candidate.reading.offset + span.start, candidate.reading.offset + span.end
    # In a project's summary, whatever does not mention the user is about the project.
    is_about_project = span.frame == "project" or (message.role == "summary" and name not in sentence)
    project = candidate.project if is_about_project else None
    return Claim(
        claim_id=content_hash(message.message_key, start, end, candidate.quote),
        subject=project or candidate.speaker,
        statement=finish(sentence, span, name, project, message.said_on),
        kind=span.kind,
        frame=frame_of(span.frame, span.kind),
        speaker=candidate.speaker,
        **quoting(message, start, end),
        hedged=is_hedged(candidate.quote),
        marks_change=span.marks_change,
    )
