"""The beliefs with their histories, indexed for asking about them, and how much each is worth a question."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, tzinfo
from functools import cache, cached_property
from importlib.resources import files
from itertools import product

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.beliefs import (
    Alias,
    BeliefVersion,
    Contradiction,
    Support,
    UserRecord,
    with_written_subject,
)
from lumen_pipeline.core.rows.claims import Claim, Conflict
from lumen_pipeline.core.times import local_day
from lumen_pipeline.language.dates import MONTHS, WEEKDAYS
from lumen_pipeline.language.markers import is_negated
from lumen_pipeline.language.words import content_words
from lumen_pipeline.reflection.grammar import (
    DETERMINERS,
    Clause,
    is_plural,
    lemmas,
    parse,
    stems,
    term_of,
    without_afterthought,
)
from lumen_pipeline.reflection.questions.rows import Question, QuestionKind

CALENDAR_WORDS = {name.lower() for name in (*MONTHS, *WEEKDAYS)}
CALENDAR = re.compile(rf"\b(?:20\d\d|{'|'.join(CALENDAR_WORDS)})\b", re.IGNORECASE)
# A word in more beliefs than this says little about what two of them have in common.
RARE = 5

DEFAULT_STAKES = 0.35
ROLE = 0.95  # "is a nurse"
CHOICE = 0.6  # "the till is Acme"
FIGURE = 0.75  # amounts drift, and seldom change the advice
MAX_WORDS = 18
LEADING_WORDS = 4
NAMED = re.compile(r"(?:(?:in|with|on) )?[A-Z]\S*(?: \S+)?")
OTHERS = re.compile(r"\b(?:he|she|him|his|her|it|there|this|these)\b")


@dataclass(frozen=True)
class BeliefHistory:
    """One belief with all its versions and claims."""

    versions: Sequence[BeliefVersion]
    claims: Sequence[Claim]
    zone: tzinfo

    @property
    def current(self) -> BeliefVersion:
        return self.versions[-1]

    @property
    def id(self) -> str:
        return self.current.belief_id

    @property
    def stands(self) -> bool:
        return not (self.current.superseded_by or self.current.withdrawn)

    @property
    def quote(self) -> str:
        return " ".join(self.claims[-1].quote.split()) if self.claims else ""

    @property
    def said_at(self) -> datetime:
        """When it was last said in words. A confirmation does not count."""
        return self.claims[-1].said_at if self.claims else self.current.valid_from

    @property
    def said_on(self) -> date:
        return local_day(self.said_at, self.zone)

    @cached_property
    def clause(self) -> Clause | None:
        return parse(self.current.statement, self.current.subject)

    @cached_property
    def terms(self) -> frozenset[str]:
        """The stems of its statement, without its subject and dates."""
        return stems(CALENDAR.sub("", self.current.statement)) - stems(self.current.subject)

    @cached_property
    def names(self) -> frozenset[str]:
        """Those of its terms that are written as names."""
        return (
            stems(" ".join(re.findall(r"(?<=\w[ ,] )[A-Z]\w+|(?<=\w )[A-Z]\w+", self.current.statement))) & self.terms
        )


class BeliefIndex:
    """The histories of all beliefs, found by id, by former id and by term."""

    def __init__(
        self,
        user: str,
        zone: tzinfo,
        history: Iterable[BeliefVersion],
        claims: Iterable[Claim],
        supports: Iterable[Support],
        contradictions: Sequence[Contradiction],
        conflicts: Iterable[Conflict],
        records: Iterable[UserRecord],
        aliases: Iterable[Alias],
    ) -> None:
        holder = {support.claim_id: support.belief_id for support in supports}
        versions: dict[str, list[BeliefVersion]] = defaultdict(list)
        said: dict[str, list[Claim]] = defaultdict(list)
        for version in history:
            versions[version.belief_id].append(with_written_subject(version))
        for claim in claims:
            if claim.claim_id in holder:
                said[holder[claim.claim_id]].append(claim)
        for key, rows in versions.items():
            if len(rows) > 1:
                rows.sort(key=lambda row: row.known_from)
            if len(said[key]) > 1:
                said[key].sort(key=lambda claim: claim.order)
        by_date = sorted((rows[0].valid_from, key) for key, rows in versions.items())
        self.beliefs = {key: BeliefHistory(versions[key], said[key], zone) for _, key in by_date}
        self.consulted: set[str] = set()
        """The beliefs that a question was or could have been made from, were they more or less firmly held."""
        self.contradictions = sorted(contradictions, key=lambda row: (row.earlier_belief_id, row.later_belief_id))
        self.conflict_scores: dict[frozenset[str | None], float] = {}
        """The model's highest probability that two beliefs conflict."""
        for conflict in sorted(conflicts, key=lambda row: row.score):
            pair = frozenset((holder.get(conflict.earlier_claim_id), holder.get(conflict.later_claim_id)))
            self.conflict_scores[pair] = conflict.score
        self.words = {record.record_id: record.content for record in records}
        self._current = {alias.old_id: alias.id for alias in aliases}
        self._former: dict[str, list[str]] = defaultdict(list)
        for old, current in sorted(self._current.items()):
            self._former[current].append(old)
        speakers = {claim.speaker for found in said.values() for claim in found if claim.origin == "stated"}
        self.user = speakers.pop() if len(speakers) == 1 else user
        """Who is called "you": the only one who speaks, or else the user of the settings."""

    def find(self, belief_id: str) -> BeliefHistory | None:
        if belief := self.beliefs.get(self._current.get(belief_id, belief_id)):
            self.consulted.add(belief.id)
        return belief

    @cached_property
    def _with_word(self) -> dict[str, list[BeliefHistory]]:
        found = defaultdict(list)
        for belief in self.beliefs.values():
            for word in content_words(belief.current.statement):
                found[word].append(belief)
        return found

    @cached_property
    def _words_of(self) -> dict[str, list[str]]:
        """The words behind each term. There are far fewer of these to stem than there are beliefs."""
        found = defaultdict(list)
        for word in self._with_word:
            found[term_of(word)].append(word)
        return found

    def _sharing(self, subject: str, term: str, most: int) -> list[BeliefHistory]:
        """Return the subject's beliefs with the term that are not withdrawn, or none if there are more than `most`."""
        found = {}
        for belief in (each for word in self._words_of.get(term, ()) for each in self._with_word[word]):
            if belief.current.subject == subject and term in belief.terms:
                self.consulted.add(belief.id)
                if not belief.current.withdrawn:
                    found[belief.id] = belief
                if len(found) > most:
                    return []
        return list(found.values())

    @cached_property
    def topic_shares(self) -> dict[str | None, float]:
        """The size of each topic as a share of the largest."""
        sizes = Counter(belief.current.topic_id for belief in self.beliefs.values() if belief.current.topic_id)
        largest = max(sizes.values(), default=1)
        return {topic: size / largest for topic, size in sizes.items()}

    def sequels(self, belief: BeliefHistory) -> Iterator[BeliefHistory]:
        """Yield the later beliefs that share a rare word or a name with this one, oldest first."""
        found = {
            other.id: other
            for term in belief.terms
            for other in self._sharing(belief.current.subject, term, RARE * (4 if term in belief.names else 1))
            if other.current.valid_from > belief.said_at
        }
        yield from sorted(found.values(), key=lambda other: (other.current.valid_from, other.id))

    def ids(self, kind: str, about: Sequence[BeliefHistory]) -> list[str]:
        """Return a question's id, followed by those that it had under its beliefs' former ids."""
        names = product(*([belief.id, *self._former.get(belief.id, ())] for belief in about))
        return [question_id(kind, sorted(each)) for each in names]

    def question(
        self, kind: QuestionKind, about: Sequence[BeliefHistory], text: str, why: str, worth: float, raised_at: datetime
    ) -> Question:
        """Return an open question about these beliefs."""
        current, *former = self.ids(kind, about)
        return Question(
            question_id=current,
            kind=kind,
            text=text,
            why=why,
            priority=priority_of(worth),
            raised_at=raised_at,
            belief_ids=tuple(belief.id for belief in about),
            statements=tuple(belief.current.statement for belief in about),
            quotes=tuple(belief.quote for belief in about),
            message_keys=tuple(sorted({claim.message_key for belief in about for claim in belief.claims})),
            topic_id=about[-1].current.topic_id,
            former_ids=tuple(former),
        )


def question_id(*parts: object) -> str:
    return "q" + content_hash("question", *parts, length=15)


def priority_of(worth: float) -> float:
    """Scale a worth from 0 to 1 to a priority from 1 to 10."""
    return round(1 + 9 * min(1.0, max(0.0, worth)), 2)


def importance(belief: BeliefHistory, index: BeliefIndex) -> float:
    """Rate a belief from 0 to 1 by what is at stake, how often it was said and how large its topic is."""
    clause = belief.clause
    stakes = max((_stakes().get(word, DEFAULT_STAKES) for word in _leading_words(belief)), default=0.0)
    own = clause is not None and clause.subject == belief.current.subject and belief.current.frame == "situation"
    if clause and own and clause.verb == "is" and clause.next_word in ("a", "an"):
        stakes = max(stakes, ROLE)
    elif clause and clause.verb in ("is", "are") and NAMED.fullmatch(clause.rest):
        stakes = max(stakes, CHOICE)
    if clause and re.search(r"(?<![\w-])\d", clause.rest) and not belief.names:
        stakes *= FIGURE
    # A name is a choice that could have gone another way.
    stakes += 0.12 * bool(belief.names) + 0.15 * math.log2(max(1, belief.current.witnesses))
    return min(1.0, stakes * (0.8 + 0.1 * index.topic_shares.get(belief.current.topic_id, 0.0)))


def is_a_state(belief: BeliefHistory) -> bool:
    """Return True if "still" can be asked of it: it is a whole sentence about a state that can change."""
    clause = belief.clause
    if not clause or clause.is_past or not is_whole(belief):
        return False
    said = f"{clause.adverbs} {clause.verb} {clause.rest}"
    passing = re.search(r"\b(?:going to|gonna|will|no longer|never|since|20\d\d|for (?:\w+ )?years)\b", said)
    is_age = re.fullmatch(r"\d+(?: years old)?", clause.rest)
    return not (passing or is_age or is_negated(clause.rest.partition(" ")[2]))


def is_whole(belief: BeliefHistory) -> bool:
    """Return True if the statement is a short, complete sentence that can be understood alone."""
    clause = belief.clause
    if not clause or not clause.rest or len(belief.current.statement.split()) > MAX_WORDS:
        return False
    if len(belief.terms) < 2 and not (
        belief.terms and clause.verb == "is" and clause.subject == belief.current.subject
    ):
        return False
    if without_afterthought(clause.rest).split()[-1] in DETERMINERS | {"with", "from", "and", "by"}:
        return False
    noun = clause.subject.lower()
    if (
        "NOUN" in lemmas(noun)
        and not is_plural(noun)
        and clause.subject not in (*belief.quote.split(), belief.current.subject)
    ):
        return False  # a note's "car is paid off"
    if re.search(r"\b(?:this|these|that|those)\b", noun):
        return False
    # A pronoun needs someone in the sentence to stand for. In a summary, that can be its subject.
    alone = clause.subject == belief.current.subject
    return not (OTHERS.search(clause.rest) and (belief.current.origin != "summary" if alone else clause.scope))


def is_guessed(belief: BeliefHistory) -> bool:
    """Return True if the extractor supplied both the person and a vague verb, as for an item in a list."""
    clause = belief.clause
    if not clause or not belief.quote or clause.subject != belief.current.subject or belief.current.origin != "stated":
        return False
    vague = clause.verb == "has" or (clause.verb == "is" and clause.next_word not in ("a", "an"))
    return vague and not re.search(r"\b(?:i|we|im|ive|have|got|am)\b", belief.quote, re.IGNORECASE)


def _leading_words(belief: BeliefHistory) -> set[str]:
    """Return the verb and the words just after it. The subject counts only as a role, as in "Dana's wife is Ola"."""
    said = belief.current.statement
    if clause := belief.clause:
        role = clause.subject if clause.verb in ("is", "are") else ""
        said = f"{role} {clause.verb} {' '.join(clause.rest.split()[:LEADING_WORDS])}"
    words = set(content_words(said)) - set(content_words(belief.current.subject))
    return words | {
        form for word in words for form in lemmas(word).get("VERB" if clause and word == clause.verb else "NOUN", ())
    }


@cache
def _stakes() -> dict[str, float]:
    lines = files(__package__).joinpath("stakes.txt").read_text(encoding="utf-8").splitlines()
    rows = [line.split(maxsplit=1) for line in reversed(lines) if line and not line.startswith("#")]
    return {term: float(weight) for weight, words in rows for term in words.split()}
