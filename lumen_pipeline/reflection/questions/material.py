"""The beliefs, arranged for asking about them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, tzinfo
from functools import cached_property
from itertools import product

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.beliefs import Alias, BeliefVersion, Contradiction, Support, UserRecord
from lumen_pipeline.core.rows.claims import Claim, Conflict
from lumen_pipeline.core.rows.questions import Question, QuestionKind
from lumen_pipeline.core.times import local_day
from lumen_pipeline.language.dates import MONTHS, WEEKDAYS
from lumen_pipeline.reflection.grammar import Clause, parse, stems

CALENDAR_WORDS = {name.lower() for name in (*MONTHS, *WEEKDAYS)}
# A word in more beliefs than this says little about what two of them have in common.
RARE = 5


@dataclass(frozen=True)
class Held:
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


class Material:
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
            key: Held(sorted(rows, key=lambda row: row.known_from), said[key], zone) for key, rows in versions.items()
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

    def find(self, belief_id: str) -> Held | None:
        return self.beliefs.get(self._current.get(belief_id, belief_id))

    @cached_property
    def _with_term(self) -> dict[tuple[str, str], list[Held]]:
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

    def sequels(self, held: Held) -> Iterator[Held]:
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

    def ids(self, kind: str, about: Sequence[Held]) -> list[str]:
        """A question's id, and then those that it had under its beliefs' former ids."""
        names = product(*([held.id, *self._former.get(held.id, ())] for held in about))
        return [question_id(kind, sorted(each)) for each in names]

    def question(
        self, kind: QuestionKind, about: Sequence[Held], text: str, why: str, worth: float, raised_at: datetime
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
