"""The beliefs, arranged for asking about them."""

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
from lumen_pipeline.core.rows.beliefs import Alias, BeliefVersion, Contradiction, Support, UserRecord
from lumen_pipeline.core.rows.claims import Claim, Conflict
from lumen_pipeline.core.times import local_day
from lumen_pipeline.language.dates import MONTHS, WEEKDAYS
from lumen_pipeline.language.markers import is_negated
from lumen_pipeline.query.recall.terms import words_of
from lumen_pipeline.reflection.grammar import DETERMINERS, Clause, is_plural, lemmas, parse, stems, without_afterthought
from lumen_pipeline.reflection.questions.rows import Question, QuestionKind

CALENDAR_WORDS = {name.lower() for name in (*MONTHS, *WEEKDAYS)}
# A word in more beliefs than this says little about what two of them have in common.
RARE = 5


@dataclass(frozen=True)
class BeliefHistory:
    """One belief with its past."""

    versions: Sequence[BeliefVersion]
    claims: Sequence[Claim]
    zone: tzinfo

    @property
    def now(self) -> BeliefVersion:
        return self.versions[-1]

    @property
    def id(self) -> str:
        return self.now.belief_id

    @property
    def stands(self) -> bool:
        return not (self.now.superseded_by or self.now.withdrawn)

    @property
    def quote(self) -> str:
        return " ".join(self.claims[-1].quote.split()) if self.claims else ""

    @property
    def said_at(self) -> datetime:
        """When its words were last said. A confirmation says none."""
        return self.claims[-1].said_at if self.claims else self.now.valid_from

    @property
    def said_on(self) -> date:
        return local_day(self.said_at, self.zone)

    @cached_property
    def clause(self) -> Clause | None:
        return parse(self.now.statement, self.now.subject)

    @cached_property
    def terms(self) -> frozenset[str]:
        """What it is about, besides its subject and its dates."""
        plain = re.sub(rf"\b(?:20\d\d|{'|'.join(CALENDAR_WORDS)})\b", "", self.now.statement, flags=re.IGNORECASE)
        return stems(plain) - stems(self.now.subject)

    @cached_property
    def names(self) -> frozenset[str]:
        return stems(" ".join(re.findall(r"(?<=\w[ ,] )[A-Z]\w+|(?<=\w )[A-Z]\w+", self.now.statement))) & self.terms


class BeliefIndex:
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
        for version in sorted(history, key=lambda row: (row.valid_from, row.belief_id, row.known_from)):
            versions[version.belief_id].append(version)
        for claim in sorted((claim for claim in claims if claim.claim_id in holder), key=lambda claim: claim.order):
            said[holder[claim.claim_id]].append(claim)
        self.beliefs = {
            key: BeliefHistory(sorted(rows, key=lambda row: row.known_from), said[key], zone)
            for key, rows in versions.items()
        }
        self.contradictions = contradictions
        self.clash: dict[frozenset[str | None], float] = {}
        """The model's highest probability that two beliefs conflict."""
        for conflict in sorted(conflicts, key=lambda row: row.score):
            pair = frozenset((holder.get(conflict.earlier_claim_id), holder.get(conflict.later_claim_id)))
            self.clash[pair] = conflict.score
        self.words = {record.record_id: record.content for record in records}
        self._current = {alias.old_id: alias.id for alias in aliases}
        self._former: dict[str, list[str]] = defaultdict(list)
        for old, current in sorted(self._current.items()):
            self._former[current].append(old)
        speakers = {claim.speaker for found in said.values() for claim in found if claim.origin == "stated"}
        self.user = speakers.pop() if len(speakers) == 1 else user
        """Who is called "you": the only one who speaks, or else the user of the settings."""

    def find(self, belief_id: str) -> BeliefHistory | None:
        return self.beliefs.get(self._current.get(belief_id, belief_id))

    @cached_property
    def _with_term(self) -> dict[tuple[str, str], list[BeliefHistory]]:
        found = defaultdict(list)
        for held in self.beliefs.values():
            for term in () if held.now.withdrawn else held.terms:
                found[held.now.subject, term].append(held)
        return dict(found)

    @cached_property
    def topic_shares(self) -> dict[str | None, float]:
        """The size of each topic against the largest."""
        sizes = Counter(held.now.topic_id for held in self.beliefs.values() if held.now.topic_id)
        largest = max(sizes.values(), default=1)
        return {topic: size / largest for topic, size in sizes.items()}

    def sequels(self, held: BeliefHistory) -> Iterator[BeliefHistory]:
        """The later beliefs that share a rare word or a name with it, oldest first."""
        found = {
            other.id: other
            for term in held.terms
            if len(others := self._with_term.get((held.now.subject, term), ()))
            <= RARE * (4 if term in held.names else 1)
            for other in others
            if other.now.valid_from > held.said_at
        }
        yield from sorted(found.values(), key=lambda other: (other.now.valid_from, other.id))

    def ids(self, kind: str, about: Sequence[BeliefHistory]) -> list[str]:
        """A question's id, and then those that it had under its beliefs' former ids."""
        names = product(*([held.id, *self._former.get(held.id, ())] for held in about))
        return [question_id(kind, sorted(each)) for each in names]

    def question(
        self, kind: QuestionKind, about: Sequence[BeliefHistory], text: str, why: str, worth: float, raised_at: datetime
    ) -> Question:
        current, *former = self.ids(kind, about)
        return Question(
            question_id=current,
            kind=kind,
            text=text,
            why=why,
            priority=priority_of(worth),
            raised_at=raised_at,
            belief_ids=tuple(held.id for held in about),
            statements=tuple(held.now.statement for held in about),
            quotes=tuple(held.quote for held in about),
            message_keys=tuple(sorted({claim.message_key for held in about for claim in held.claims})),
            topic_id=about[-1].now.topic_id,
            former_ids=tuple(former),
        )


def question_id(*parts: object) -> str:
    return "q" + content_hash("question", *parts, length=15)


def priority_of(worth: float) -> float:
    return round(1 + 9 * min(1.0, max(0.0, worth)), 2)


UNLISTED = 0.35
ROLE = 0.95  # "is a nurse"
CHOICE = 0.6  # "the till is Acme"
FIGURE = 0.75  # amounts drift, and seldom change the advice
LONGEST = 18
NEAR = 4
NAMED = re.compile(r"(?:(?:in|with|on) )?[A-Z]\S*(?: \S+)?")
OTHERS = re.compile(r"\b(?:he|she|him|his|her|it|there|this|these)\b")


def importance(held: BeliefHistory, material: BeliefIndex) -> float:
    """From 0 to about 1: what is at stake, how often it was said, and how much its topic comes up."""
    clause = held.clause
    stakes = max((_stakes().get(word, UNLISTED) for word in _leading_words(held)), default=0.0)
    own = clause is not None and clause.subject == held.now.subject and held.now.frame == "situation"
    if clause and own and clause.verb == "is" and clause.next_word in ("a", "an"):
        stakes = max(stakes, ROLE)
    elif clause and clause.verb in ("is", "are") and NAMED.fullmatch(clause.rest):
        stakes = max(stakes, CHOICE)
    if clause and re.search(r"(?<![\w-])\d", clause.rest) and not held.names:
        stakes *= FIGURE
    # A name is a choice that could have gone another way.
    stakes += 0.12 * bool(held.names) + 0.15 * math.log2(max(1, held.now.witnesses))
    return min(1.0, stakes * (0.8 + 0.1 * material.topic_shares.get(held.now.topic_id, 0.0)))


def _leading_words(held: BeliefHistory) -> set[str]:
    """The verb and what follows it closely. The subject counts only as a role: a wife's hobby is no marriage."""
    said = held.now.statement
    if clause := held.clause:
        role = clause.subject if clause.verb in ("is", "are") else ""
        said = f"{role} {clause.verb} {' '.join(clause.rest.split()[:NEAR])}"
    words = set(words_of(said)) - set(words_of(held.now.subject))
    return words | {
        form for word in words for form in lemmas(word).get("VERB" if clause and word == clause.verb else "NOUN", ())
    }


def is_a_state(held: BeliefHistory) -> bool:
    """Whether "still" can be asked of it: a whole sentence about how things are, which can change."""
    clause = held.clause
    if not clause or clause.is_past or not is_whole(held):
        return False
    said = f"{clause.adverbs} {clause.verb} {clause.rest}"
    passing = re.search(r"\b(?:going to|gonna|will|no longer|never|since|20\d\d|for (?:\w+ )?years)\b", said)
    is_age = re.fullmatch(r"\d+(?: years old)?", clause.rest)
    return not (passing or is_age or is_negated(clause.rest.partition(" ")[2]))


def is_whole(held: BeliefHistory) -> bool:
    clause = held.clause
    if not clause or not clause.rest or len(held.now.statement.split()) > LONGEST:
        return False
    if len(held.terms) < 2 and not (held.terms and clause.verb == "is" and clause.subject == held.now.subject):
        return False
    if without_afterthought(clause.rest).split()[-1] in DETERMINERS | {"with", "from", "and", "by"}:
        return False
    noun = clause.subject.lower()
    if "NOUN" in lemmas(noun) and not is_plural(noun) and clause.subject not in (*held.quote.split(), held.now.subject):
        return False  # a note's "car is paid off"
    if re.search(r"\b(?:this|these|that|those)\b", noun):
        return False
    # A pronoun needs someone in the sentence to stand for. In a summary, that can be its subject.
    alone = clause.subject == held.now.subject
    return not (OTHERS.search(clause.rest) and (held.now.origin != "summary" if alone else clause.scope))


def is_guessed(held: BeliefHistory) -> bool:
    """Whether the extractor supplied both the person and a verb that says little, as for an item in a list."""
    clause = held.clause
    if not clause or not held.quote or clause.subject != held.now.subject or held.now.origin != "stated":
        return False
    vague = clause.verb == "has" or (clause.verb == "is" and clause.next_word not in ("a", "an"))
    return vague and not re.search(r"\b(?:i|we|im|ive|have|got|am)\b", held.quote, re.IGNORECASE)


@cache
def _stakes() -> dict[str, float]:
    lines = files(__package__).joinpath("stakes.txt").read_text(encoding="utf-8").splitlines()
    rows = [line.split(maxsplit=1) for line in reversed(lines) if line and not line.startswith("#")]
    return {term: float(weight) for weight, words in rows for term in words.split()}
