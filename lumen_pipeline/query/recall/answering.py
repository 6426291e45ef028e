"""Choose the statements that answer a question as things stand today.

The message that is most like a question is often the same question, asked before, or the first of several answers.
So statements are scored on their own, and of those that fit about equally the latest wins.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from lumen_pipeline.beliefs.model import RETIRED
from lumen_pipeline.language.dates import MONTHS, WEEKDAYS
from lumen_pipeline.language.markers import HEDGE, NUMBER, family_ties
from lumen_pipeline.language.words import stem, tokenise
from lumen_pipeline.models.light.bert import encode
from lumen_pipeline.query.recall.hits import WITHDRAWN, CandidateRows
from lumen_pipeline.query.recall.index import Index
from lumen_pipeline.query.recall.question import Question, Wanted
from lumen_pipeline.query.recall.ranking import KEYWORD_SHARE, Candidate, Ranking, above_chance
from lumen_pipeline.query.recall.statements import READ_CHARACTERS, Statement

# docs/reference/quality.md says what the weights were chosen on.
WEIGHTS = {
    "meaning": 5.0,
    "words": 4.5,
    "attribute": 1.0,
    "message": 0.15,
    "entity": 2.0,
    "wanted": 1.8,
    "someone_else": -3.0,
    "tentative": -1.5,
    "nothing_new": -3.0,
}
SOURCES = {"belief": 1.0, "own": 0.0, "unknown": 0.0, "task": -0.7, "assistant": -2.0}
# Words that repeat the question are little better an answer than words that come close.
MAX_COSINE, MAX_MESSAGE_SCORE = 0.6, 18.0
LIGHT_TERMS = frozenset(
    map(
        stem,
        [
            "use",
            "run",
            "go",
            "get",
            "make",
            "take",
            "pay",
            "spend",
            "like",
            "want",
            "keep",
            "still",
            "now",
            "currently",
            "anything",
            "often",
        ],
    )
)
LIGHT_SHARE = 0.25
UNTOLD_SHARE = 0.4  # of the word that asks for an attribute, in a statement that does not tell it: "live music"
BESIDE_SHARE = 0.4  # of a term that is elsewhere in the message, or in the turn before
MIN_RELEVANCE = 0.3
MAY_BE_NAME = 0.5
REPLIES = 8
EMBEDDED, EMBEDDED_CHARACTERS = 4, 160
PASSAGE_SHARE = 0.7  # of its passage's cosine, for a sentence that was not embedded

# A later statement on the same matter goes first if its score is this near, or if it also says that something changed.
LATER_MARGIN, CHANGE_MARGIN = 1.8, 4.0
SAME_MATTER, NEARLY = 0.7, 0.8  # shares of what the best statement has
RESTATED = 0.7  # a cosine, above which another value for the same thing is a change
POSSIBLY_ENDED = 1.0
NEAR_CHARACTERS = 200

CALENDAR = "|".join((*MONTHS, *(month[:3] for month in MONTHS), *WEEKDAYS))
DATE = re.compile(rf"\b(?:\d\d? )?(?:{CALENDAR})\b(?: \d{{4}})?|\b(?:19|20)\d\d\b", re.IGNORECASE)
CAPITALISED = re.compile(r"(?<=[\w,] )[A-Z][A-Z]?[^\W\dA-Z]\w*")
CHANGED = re.compile(
    r"\b(?:now|instead|switched|moved|migrat\w+|replaced|changed|new|again|no longer|any ?more|started|stopped|quit"
    r"|cancell?ed|dropped|up to|down to|actually)\b",
    re.IGNORECASE,
)
REPLACES = re.compile(
    r"\b(?:instead|now|us(?:e|es|ing)|(?:switched|moved|migrat\w+|changed)\b.*\bto|replaced\b.*\b(?:with|by))\b", re.I
)
TENTATIVE = re.compile(
    rf"{HEDGE.pattern}|\b(?:aim|hop|plan|appl|look)\w* (?:to|for)\b|\b(?:would|wish|goal|if)\b", re.I
)
INSTEAD = re.compile(r"\b(?:instead|now)\b", re.IGNORECASE)
FORMS: dict[Wanted, re.Pattern[str]] = {
    "reason": re.compile(r"\b(?:because|caused?|due to|turned out|reason|culprit|was that|came from|since)\b", re.I),
    "definition": re.compile(r"\b(?:is|are|it'?s) (?:an?|my|our|about|for|\w+['’]s)\b|\w \(\w+\W+\w+", re.IGNORECASE),
    "frequency": re.compile(
        r"\b(?:every|each|once|twice|times|(?:hour|dai|night|week|month|year)ly|a (?:day|week))\b", re.I
    ),
    "time": re.compile(rf"\b(?:(?:{CALENDAR})s?|(?:19|20)\d\d|\d\d?(?::\d\d|[ap]m|st|nd|rd|th))\b", re.IGNORECASE),
}
RELATIVE = re.compile(r"(?:my|\w+['’]s) (\w+)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Answer:
    statement: Statement
    score: float
    relevance: float
    words: float
    """How much it holds of what the question is about, from 0 to 1."""
    wanted: float
    """How surely it has the kind of words that were asked for, such as a name or a date."""
    tells_attribute: bool


def fitting_statements(
    statements: Sequence[Statement], question: Question, ranking: Ranking, rows: CandidateRows, index: Index
) -> list[Answer]:
    """Score statements by their fit alone, whenever they were said. The best comes first."""

    @cache
    def beside(candidate: Candidate | None) -> dict[str, float]:
        keys = (candidate.message_key, candidate.previous_key) if candidate else ()
        return ranking.matches(
            " ".join(rows.messages[key].text[:READ_CHARACTERS] for key in keys if key in rows.messages)
        )

    def scored(statement: Statement, cosine: float) -> Answer:
        return _scored(replace(statement, cosine=cosine), question, ranking, rows, beside(statement.candidate))

    # An assistant writes many sentences, so only its best messages are read.
    replies = [] if question.wants_own_words else ranking.candidates[:REPLIES]
    usable = [each for each in statements if each.source != "assistant" or each.candidate in replies]
    answers = [scored(each, each.cosine * (1 if each.belief else PASSAGE_SHARE)) for each in usable]
    # A passage's vector also holds the question or the task beside a sentence, so the best get their own.
    words = sorted((at for at, each in enumerate(usable) if not each.belief), key=lambda at: -answers[at].score)
    if words := words[:EMBEDDED]:
        vectors = encode(index.model, [usable[at].text[:EMBEDDED_CHARACTERS] for at in words])
        for at, cosine in zip(words, above_chance(vectors @ question.vector, index.chance[0]).tolist(), strict=True):
            answers[at] = scored(usable[at], cosine)
    return sorted(answers, key=lambda answer: -answer.score)


def todays_answers(fitting: Sequence[Answer], question: Question, rows: CandidateRows) -> list[Answer]:
    """Return the statements that answer the question now, the best first. There are none if nothing fits."""
    answers = [each for each in _with_successors(fitting, question, rows) if each.relevance >= MIN_RELEVANCE]
    answers.sort(key=lambda answer: (answer.score, answer.statement.said_at), reverse=True)
    if not answers or not question.asks_now or question.wants in ("definition", "reason"):
        return answers
    best = answers[0]
    later = [answer for answer in answers if _may_replace(answer, best)]
    latest = max(later, key=lambda answer: (answer.statement.said_at.date(), answer.score), default=best)
    return [replace(latest, score=best.score), *(answer for answer in answers if answer is not latest)]


def _may_replace(later: Answer, best: Answer) -> bool:
    """Return True if it was said later, about the same matter, and answers nearly as well."""
    statement = later.statement
    if statement.said_at.date() <= best.statement.said_at.date() or statement.source == "assistant":
        return False
    tells_change = CHANGED.search(statement.words) or (later.wanted == 1 and statement.cosine >= RESTATED)
    margin = CHANGE_MARGIN if tells_change else LATER_MARGIN
    if best.statement.belief and not statement.belief and later.wanted < 1:  # mere words are less sure
        margin = LATER_MARGIN if tells_change else 0
    as_near = statement.cosine >= min(best.statement.cosine, MAX_COSINE) * (NEARLY**2 if tells_change else NEARLY)
    as_full = later.words >= max(best.words, SAME_MATTER) * (SAME_MATTER if tells_change else NEARLY)
    is_alike = (later.tells_attribute or as_near) and as_full and later.wanted >= best.wanted
    return is_alike and later.score >= best.score - margin


def _with_successors(fitting: Sequence[Answer], question: Question, rows: CandidateRows) -> list[Answer]:
    """Give an ended belief's score to what was said when it ended, which often shares no word with the question."""
    answers = {answer.statement: answer for answer in fitting}
    for answer in fitting:
        if (belief := answer.statement.belief) is None:
            continue
        if rows.possibly_current(belief) and question.asks_now:
            answers[answer.statement] = replace(answer, score=answer.score - POSSIBLY_ENDED)
        if belief.state not in (RETIRED if question.asks_now else WITHDRAWN):
            continue
        answers.pop(answer.statement, None)
        if current := rows.current(belief):
            successor = next((each for each in answers if each.belief == current), None)
            successor = successor or Statement.of(current)
            heir = (None if question.is_yes_or_no else _replacement(successor, answers)) or successor
            held = [answer, *filter(None, (answers.pop(successor, None), answers.get(heir)))]
            answers[heir] = replace(max(held, key=lambda each: each.score), statement=heir)
    return list(answers.values())


def _replacement(ending: Statement, statements: Iterable[Statement]) -> Statement | None:
    """Return the words beside a mere ending that name what comes next: "I sold the van. I have a bike now."."""
    if ending.candidate is None or REPLACES.search(ending.text):
        return None
    distances = {
        each: abs(each.span[0] - ending.span[0])
        for each in statements
        if each.candidate is ending.candidate and each != ending and INSTEAD.search(each.words)
    }
    return min(
        (each for each in distances if distances[each] <= NEAR_CHARACTERS), key=distances.__getitem__, default=None
    )


def _scored(
    statement: Statement, question: Question, ranking: Ranking, rows: CandidateRows, beside: Mapping[str, float]
) -> Answer:
    """Score a statement. `beside` has the terms that its message and the turn before hold."""
    belief, candidate, attributes = statement.belief, statement.candidate, question.attributes
    about = rows.entities_of(belief, candidate.message_key if candidate else None)
    told = [each for each in attributes if each.is_told_in(statement.text)]
    held, weights = ranking.matches(statement.words), _term_weights(question, ranking)
    for term in held:
        if any(each.is_asked_by(term) for each in told):
            held[term] = 1
        elif any(each.is_asked_by(term) for each in attributes):
            held[term] *= UNTOLD_SHARE
        elif not about.isdisjoint(question.named_by.get(term, ())):
            held[term] = 1
        else:  # a reply is about whatever it replies to
            held[term] = max(held[term], beside.get(term, 0) * (1 if statement.source == "assistant" else BESIDE_SHARE))
    message = candidate.score if candidate else ranking.score_alone(statement.text, statement.cosine, question)
    words = sum(weight * held[term] for term, weight in weights.items())
    if attributes and not any(each.is_asked_by(term) for each in attributes for term in held):
        words = (words + len(told) / len(attributes)) / (1 + bool(held))  # "What does Ada do?" asks in stop words
    wanted = _wanted_kind(statement, question, rows)
    is_named = any(held[term] == 1 for term in question.named_by if term in held)
    signals = {
        "meaning": min(statement.cosine, (2 * MAX_COSINE + statement.cosine) / 3),
        "words": words,
        "attribute": len(told) / max(len(attributes), 1),
        "message": min(message, MAX_MESSAGE_SCORE),
        "entity": is_named or not about.isdisjoint(question.entities),
        "wanted": wanted,
        "someone_else": _is_about_someone_else(statement, question, about, rows),
        "tentative": bool(attributes) and not question.is_yes_or_no and bool(TENTATIVE.search(statement.text)),
        "nothing_new": not question.is_yes_or_no and held.keys() >= ranking.terms_of(statement.text),
    }
    # A cause is mostly found by the assistant.
    source = "task" if statement.source == "assistant" and question.wants == "reason" else statement.source
    score = SOURCES[source] + sum(WEIGHTS[name] * value for name, value in signals.items())
    relevance = statement.cosine + KEYWORD_SHARE * words
    if candidate and not belief and not told:  # short sentences are alike by their form alone
        relevance = min(relevance, max(candidate.relevance, KEYWORD_SHARE * words))
    return Answer(statement, score, relevance, 0 if signals["someone_else"] else words, wanted, bool(told))


def _term_weights(question: Question, ranking: Ranking) -> dict[str, float]:
    """Return weights that add up to 1. A name, or a verb such as "use", says little of what is asked."""
    weights = {
        term: weight * (LIGHT_SHARE if term in LIGHT_TERMS or term in question.named_by else 1)
        for term, weight in ranking.term_weights.items()
    }
    return {term: weight / sum(weights.values()) for term, weight in weights.items()}


def _wanted_kind(statement: Statement, question: Question, rows: CandidateRows) -> float:
    """Return how surely it has the kind of words that the question asks for, other than the question's own."""
    if question.wants is None:
        return 0
    if question.wants in FORMS:
        return FORMS[question.wants].search(statement.text) is not None
    known = set(tokenise(f"{question.text} {statement.claim.speaker if statement.claim else ''}"))
    text = DATE.sub("", statement.text)
    if question.wants == "number":
        return not known.issuperset(tokenise(" ".join(NUMBER.findall(text))))
    if question.wants == "person" and not rows.people.isdisjoint(set(tokenise(text)) - known):
        return 1
    if not known.issuperset(tokenise(" ".join(CAPITALISED.findall(text)))):
        return 1 if question.wants == "name" else MAY_BE_NAME
    return MAY_BE_NAME * text.islower()  # whoever types no capitals writes names without them


def _is_about_someone_else(statement: Statement, question: Question, about: set[str], rows: CandidateRows) -> bool:
    """Return True if it is about a person or project other than those asked about, or another speaker said it."""
    message = rows.messages[statement.candidate.message_key] if statement.candidate else None
    if message and message.role == "user" and question.speaker_names and message.speaker not in question.speaker_names:
        return True
    if not about.isdisjoint(question.entities):
        return False
    kinds = {rows.kinds.get(entity) for entity in about}
    if "project" in kinds and any(rows.kinds[entity] == "project" for entity in question.entities):
        return True
    if question.wants == "person" or any(
        each.other and each.is_told_in(statement.words) for each in question.attributes
    ):
        return False
    if question.ties and not question.ties.isdisjoint(family_ties(statement.words)):
        return False
    relative = RELATIVE.match(statement.text)
    is_other = kinds & {"person", "thing"} or (relative and family_ties(relative[1]))
    return bool(question.ties and kinds == {"user"}) or bool(question.wants_own_words and is_other)
