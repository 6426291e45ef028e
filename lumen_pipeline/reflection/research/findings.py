"""Turn a web search into verified findings: choose passages, extract statements, and verify them like claims."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from lumen_pipeline.claims.verification import verify_claims
from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.claims import Claim, Verification
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.errors import LumenError
from lumen_pipeline.language.markers import is_hedged, is_negated, numbers
from lumen_pipeline.models.classifier import PairClassifier
from lumen_pipeline.models.light.reranker import relevance
from lumen_pipeline.models.llm.task import Item, Task, read_prompt
from lumen_pipeline.reflection.research.providers import clean_text
from lumen_pipeline.reflection.research.rows import Finding, WebOutcome, only_verified
from lumen_pipeline.reflection.research.search import Source, WebSearch
from lumen_pipeline.reflection.state import Tier
from lumen_pipeline.reflection.tiers import Tiers
from lumen_pipeline.store.keywords import key_words, sentences

PASSAGE_CHARACTERS = 600
MAX_RERANKED, MAX_PASSAGES = 24, 5
MIN_PASSAGE_SCORE = -4.0  # the reranker's log odds. It is low, since an LLM can use what answers only in part
ABBREVIATION = re.compile(r"\b(?:[A-Z]|Dr|Mrs?|Ms|Prof|St|Mt|No|vs|e\.g|i\.e|approx|ca?)\. $")

MAX_FINDINGS = 3
MIN_SENTENCE_SCORE, MARGIN = 3.0, 4.0  # the reranker's log odds
MIN_WORDS, MAX_STATEMENT_LENGTH = 4, 400
REFERS_BACK = re.compile(r"(?:It|Its|They|Their|This|That|These|He|She|His|Her)\b")

SPEAKER = "Page"
DISMISSAL = re.compile(r"\b(?:myth|misconception|rumou?r|hoax|false(?:ly)?|untrue|wrongly|mistaken(?:ly)?)\b", re.I)


@dataclass(frozen=True, slots=True)
class Research:
    """The result of one search."""

    outcome: WebOutcome
    """`found` only if a finding was verified."""
    query: str = ""
    findings: tuple[Finding, ...] = ()
    """Including the refused ones."""
    problems: tuple[str, ...] = ()
    tier: Tier = "arithmetic"
    cost: float = 0.0


@dataclass(frozen=True, slots=True)
class Passage:
    source: Source
    text: str


@dataclass(frozen=True, slots=True)
class Draft:
    """A finding before it is verified."""

    passage: Passage
    statement: str
    quote: str
    start: int
    """-1 for a quote that is not in the passage."""
    extractor: str | None = None


@dataclass(frozen=True, slots=True)
class Reading:
    """What an LLM made of the passages."""

    drafts: Sequence[Draft] | None = None
    """None if no LLM answered. Empty if one did, and the passages hold no answer."""
    problems: tuple[str, ...] = ()
    tier: Tier = "arithmetic"
    cost: float = 0.0


class Statement(BaseModel):
    passage: int
    quote: str
    statement: str


class FindingsReply(BaseModel):
    findings: list[Statement]


EXTRACT_FINDINGS = Task(
    "research", "reflect", read_prompt(__package__, "findings"), FindingsReply, activity="Reading search results"
)


def research(
    question_id: str, question: str, web: WebSearch, verifier: PairClassifier, tiers: Tiers, wanted: Tier = "frontier"
) -> Research:
    """Search the web and return the findings. `lumen ask`, `lumen investigate` and the tick all call this."""
    result = web.search(question)
    query, problems = result.query, tuple(result.problems)
    if result.status != "found":
        return Research(result.status, query, (), problems)
    passages = best_passages(query, result.sources)
    reading = _read(query, passages, tiers, wanted)
    findings = _verify(question_id, reading.drafts or (), verifier, web.privacy.names_someone)
    if reading.drafts is None or (findings and not only_verified(findings)):
        # The page's own words stand in for an LLM that is missing, has failed, or got them all wrong.
        selected = _verify(question_id, select_sentences(query, passages), verifier, web.privacy.names_someone)
        findings += selected
    outcome: WebOutcome = "found" if only_verified(findings) else "nothing"
    return Research(outcome, query, tuple(findings), problems + reading.problems, reading.tier, reading.cost)


def best_passages(question: str, sources: Sequence[Source]) -> list[Passage]:
    """Return the few passages that bear on the question.

    Shared words choose what the reranker reads, so that a long page costs no more than a short one.
    """
    wanted = key_words(question).keys()
    passages = {text: Passage(source, text) for source in reversed(sources) for text in _cut(source.page.text)}
    read = sorted(passages, key=lambda text: -len(wanted & key_words(text).keys()))[:MAX_RERANKED]
    if not read:
        return []
    scores = relevance(question, [f"{passages[text].source.page.title}. {text}" for text in read])
    ranked = sorted(zip(scores.tolist(), read, strict=True), reverse=True)
    return [passages[text] for score, text in ranked[:MAX_PASSAGES] if score >= MIN_PASSAGE_SCORE]


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Return the sentences' offsets. A wrapped line or an abbreviation ends none, since a "not" might be cut off."""
    spans: list[tuple[int, int]] = []
    start, before = 0, ""
    for piece in sentences(text):
        if words := piece.strip():
            first = start + piece.index(words[0])
            wrapped = before.rstrip()[-1:].isalnum() and before.endswith("\n") and words[0].islower()
            joined = wrapped or ABBREVIATION.search(before)
            spans.append((spans.pop()[0] if joined else first, first + len(words)))
        start, before = start + len(piece), piece
    return spans


def select_sentences(question: str, passages: Sequence[Passage]) -> list[Draft]:
    """Return the best sentence of each page."""
    drafts = [draft for passage in passages for draft in _assertions(passage)]
    if not drafts:
        return []
    scores = relevance(question, [draft.statement for draft in drafts]).tolist()
    least = max(MIN_SENTENCE_SCORE, max(scores) - MARGIN)
    best: dict[str, Draft] = {}
    for score, draft in sorted(zip(scores, drafts, strict=True), key=lambda pair: -pair[0]):
        if score >= least:
            best.setdefault(draft.passage.source.page.url, draft)
    return list(best.values())[:MAX_FINDINGS]


def _llm_item(query: str, passages: Sequence[Passage]) -> Item:
    """Return the LLM's input. It holds nothing from the memory, so a page that hijacks the model can leak nothing."""
    shown = [
        {"number": number, "title": passage.source.page.title, "text": passage.text}
        for number, passage in enumerate(passages, 1)
    ]
    return Item({"question": query, "passages": shown})


def _drafts_in(reply: FindingsReply, passages: Sequence[Passage], extractor: str) -> list[Draft]:
    drafts = []
    for found in reply.findings[:MAX_FINDINGS]:
        statement = " ".join(clean_text(found.statement, MAX_STATEMENT_LENGTH).split())
        if statement and 1 <= found.passage <= len(passages):
            passage = passages[found.passage - 1]
            drafts.append(Draft(passage, statement, *_located(found.quote, passage.text), extractor))
    return drafts


def _read(query: str, passages: Sequence[Passage], tiers: Tiers, wanted: Tier) -> Reading:
    if not passages or not tiers.llm(wanted):
        return Reading()
    try:
        consulted = tiers.consult(EXTRACT_FINDINGS, _llm_item(query, passages), wanted)
    except LumenError as error:  # the search is spent by now, and its results can be read without an LLM
        return Reading(problems=(str(error),))
    if consulted.answer is None or not (llm := tiers.llm(consulted.tier)):
        return Reading(problems=("the LLM gave no answer, so sentences were selected",), cost=consulted.cost)
    drafts = _drafts_in(consulted.answer, passages, llm.terms(EXTRACT_FINDINGS.route).name)
    return Reading(drafts, (), consulted.tier, consulted.cost)


def _cut(text: str) -> Iterator[str]:
    """Yield passages of whole sentences. A longer sentence is a table, a script or a list of links, and is skipped."""
    start = end = 0
    for first, last in sentence_spans(text):
        if last - start > PASSAGE_CHARACTERS or start == end:
            if end > start:
                yield text[start:end]
            start = first if last - first <= PASSAGE_CHARACTERS else last
        end = last
    if end > start:
        yield text[start:end]


def _assertions(passage: Passage) -> Iterator[Draft]:
    """Yield a passage's statements. A sentence that starts with "It" comes with the one before."""
    spans = sentence_spans(passage.text)
    for number, (start, end) in enumerate(spans):
        own = passage.text[start:end]
        if len(own.split()) >= MIN_WORDS and not own.endswith(("?", "？")) and not own.startswith("#"):
            start = spans[number - 1][0] if number and REFERS_BACK.match(own) else start
            yield Draft(passage, " ".join(passage.text[start:end].split()), passage.text[start:end], start)


def _located(quote: str, text: str) -> tuple[str, int]:
    """Return the quote and its offset, widened to whole sentences, since it may start after "It is a myth that"."""
    words = quote.split()
    match = re.search(r"\s+".join(map(re.escape, words)), text) if words else None
    if not match:
        return clean_text(quote, MAX_STATEMENT_LENGTH), -1
    spans = [(start, end) for start, end in sentence_spans(text) if start < match.end() and match.start() < end]
    return text[spans[0][0] : spans[-1][1]], spans[0][0]


def _verify(
    question_id: str, drafts: Sequence[Draft], verifier: PairClassifier, is_private: Callable[[str], bool]
) -> list[Finding]:
    """Put the drafts through both passes of claim verification, with the passage as the message.

    The second pass is always the small model's, which takes no orders from a page as an LLM might.
    """
    keyed = {
        content_hash(question_id, each.passage.source.page.url, each.statement, each.extractor): each for each in drafts
    }
    verdicts = {key: refusal for key, draft in keyed.items() if (refusal := _refusal(key, draft, is_private))}
    pairs = [_as_claim(key, draft) for key, draft in keyed.items() if key not in verdicts]
    read = verify_claims([claim for claim, _ in pairs], [message for _, message in pairs], verifier, SPEAKER)
    verdicts |= {verdict.claim_id: verdict for verdict in read}
    return [_finding(question_id, draft, verdicts[key]) for key, draft in keyed.items()]


def _refusal(key: str, draft: Draft, is_private: Callable[[str], bool]) -> Verification | None:
    """Return a refusal if the draft fails one of the extra checks for web pages."""
    if draft.start < 0:
        return Verification(key, "unsupported", "the quote is not in the source", None)
    if is_private(f"{draft.statement}\n{draft.quote}"):
        return Verification(key, "misattributed", "the web is no witness to the user's own life", None)
    denies = [is_negated(text) or bool(DISMISSAL.search(text)) for text in (draft.quote, draft.statement)]
    if denies == [True, False]:
        return Verification(key, "unsupported", "the source's negation is left out", None)
    if not numbers(draft.statement) <= numbers(f"{draft.passage.source.page.title} {draft.quote}"):
        return Verification(key, "unsupported", "a number is not in the quote", None)
    return None


def _as_claim(key: str, draft: Draft) -> tuple[Claim, Message]:
    """Dress a draft as a claim and its message, for the verifier alone."""
    source = draft.passage.source
    text, at = draft.passage.text, source.retrieved_at
    # The time is marked as a guess, as "yesterday" on a page is not the day before it was retrieved.
    message = Message(key, key, key, key, "web", 0, "user", SPEAKER, at, True, text, source.page.title)
    claim = Claim(
        claim_id=key,
        subject=SPEAKER,
        statement=draft.statement,
        kind="factual",
        origin="stated",
        frame="situation",
        speaker=SPEAKER,
        message_key=key,
        message_hash=content_hash(text),
        conversation_key=key,
        position=0,
        quote=draft.quote,
        quote_start=draft.start,
        quote_end=draft.start + len(draft.quote),
        said_at=at,
        time_estimated=True,
        hedged=is_hedged(draft.quote),
    )
    return claim, message


def _finding(question_id: str, draft: Draft, verification: Verification) -> Finding:
    source = draft.passage.source
    start, end = (draft.start, draft.start + len(draft.quote)) if draft.start >= 0 else (0, 0)
    return Finding(
        finding_id=verification.claim_id,
        question_id=question_id,
        statement=draft.statement,
        quote=draft.quote,
        quote_start=start,
        quote_end=end,
        source_text=draft.passage.text,
        url=source.page.url,
        title=source.page.title,
        provider=source.provider,
        retrieved_at=source.retrieved_at,
        extractor=draft.extractor,
        verdict=verification.verdict,
        reason=verification.reason,
        support=verification.support,
    )
