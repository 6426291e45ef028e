"""All that one head learns from, and all that it may act on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from lumen_pipeline.claims.neighbours import without_subject
from lumen_pipeline.models.suite import Models
from lumen_pipeline.reflection.tuning.built_in import ordinary_cases
from lumen_pipeline.reflection.tuning.cases import claim_cases, clash_cases
from lumen_pipeline.reflection.tuning.head import LEAST_MISTAKES, Case, Example, Head, Knobs, sureness_of
from lumen_pipeline.reflection.tuning.lessons import Corrections
from lumen_pipeline.rows.claims import Claim, Conflict, Verification
from lumen_pipeline.rows.evidence import Message


@dataclass(frozen=True, slots=True)
class Course:
    examples: Sequence[Example]
    taught_at: Sequence[datetime]
    others: Sequence[Case]
    """What the user has not ruled on."""
    ordinary: Callable[[], Sequence[Case]]
    """Called only when there is something to fit, since the first call runs the embedding model."""

    def head(self, known: Sequence[int]) -> Head:
        return Head([self.examples[number] for number in known], self.ordinary() if known else ())

    def known(self, until: datetime) -> list[int]:
        """The examples that a head fitted then still has: none, once undoing or forgetting has left it too few."""
        found = [number for number, at in enumerate(self.taught_at) if at <= until]
        return found if sum(self.examples[number].wrong for number in found) >= LEAST_MISTAKES else []

    def doubted(self, knobs: Knobs, until: datetime = datetime.max) -> list[int]:
        """The places in `others` of those that it doubts."""
        if not (known := self.known(until)):
            return []
        likeness = self.head(known).likeness(self.others)
        return [int(number) for number in knobs.doubts(sureness_of(self.others), likeness).nonzero()[0]]


def claims_course(
    corrections: Corrections,
    claims: Sequence[Claim],
    verdicts: Sequence[Verification],
    messages: Sequence[Message],
    models: Models,
) -> tuple[Course, list[Claim]]:
    """With the claims that its `others` stand for."""
    cases, lessons = claim_cases(claims, verdicts, messages, models), corrections.about_claims()
    reworded = [lesson for lesson in lessons if lesson.instead]
    # These vectors name no message, so every forget removes them.
    texts = [without_subject(replace(lesson.about, statement=lesson.instead)) for lesson in reworded]
    vectors = models.embedder.embed(texts, [()] * len(texts))
    examples = [Example(cases[lesson.about.claim_id], lesson.wrong) for lesson in lessons]
    examples += [Example(Case(vector[None], 1), wrong=False, testable=False) for vector in vectors]
    ruled = corrections.ruled_claims()
    others = [claim for claim in claims if claim.claim_id not in ruled]
    times = [lesson.at for lesson in (*lessons, *reworded)]
    ordinary = partial(ordinary_cases, "claims", models.embedder)
    return Course(examples, times, [cases[claim.claim_id] for claim in others], ordinary), others


def clashes_course(
    corrections: Corrections, claims: Sequence[Claim], conflicts: Sequence[Conflict], models: Models
) -> tuple[Course, list[Conflict]]:
    cases, lessons = clash_cases(conflicts, claims, models), corrections.about_clashes(conflicts)
    ruled = corrections.ruled_clashes(conflicts)
    others = [row for row in cases if row not in ruled]
    examples = [Example(cases[lesson.about], lesson.wrong) for lesson in lessons]
    ordinary = partial(ordinary_cases, "clashes", models.embedder)
    return Course(examples, [lesson.at for lesson in lessons], [cases[row] for row in others], ordinary), others
