"""All that one head learns from, and all that it may act on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, partial

from lumen_pipeline.claims.neighbours import without_subject
from lumen_pipeline.core.rows.claims import Claim, Conflict, Verification
from lumen_pipeline.models.suite import Models
from lumen_pipeline.reflection.tuning.built_in import BuiltIn, read_built_in
from lumen_pipeline.reflection.tuning.cases import claim_cases, clash_cases
from lumen_pipeline.reflection.tuning.head import LEAST_MISTAKES, Case, Example, Head, Knobs, sureness_of
from lumen_pipeline.reflection.tuning.lessons import Corrections


@dataclass(frozen=True, slots=True)
class Course:
    examples: Sequence[Example]
    taught_at: Sequence[datetime]
    others: Sequence[Case]
    """What the user has not ruled on."""
    built_in: Callable[[], BuiltIn]
    """Called only when there is something to fit, since the first call runs the embedding model."""

    def head(self, known: Sequence[int]) -> Head:
        return Head([self.examples[number] for number in known], self.built_in().ordinary if known else ())

    def known(self, knobs: Knobs, until: datetime) -> list[int]:
        """The examples that a head fitted then still has. It has lapsed if there are none.

        Undoing, forgetting or another embedding model makes it a head that was never tested, so it is tested again.
        """
        found = [number for number, at in enumerate(self.taught_at) if at <= until]
        if sum(self.examples[number].wrong for number in found) < LEAST_MISTAKES:
            return []
        regression = self.built_in().regression
        cases = [example.case for example in regression]
        doubted = knobs.doubts(sureness_of(cases), self.head(found).likeness(cases)).nonzero()[0].tolist()
        return found if sum(1 if regression[number].wrong else -1 for number in doubted) >= 0 else []

    def doubted(self, knobs: Knobs, until: datetime = datetime.max) -> list[int] | None:
        """The places in `others` of those that it doubts, unless it has lapsed."""
        if not (known := self.known(knobs, until)):
            return None
        likeness = self.head(known).likeness(self.others)
        return [int(number) for number in knobs.doubts(sureness_of(self.others), likeness).nonzero()[0]]


def claims_course(
    corrections: Corrections,
    claims: Sequence[Claim],
    verdicts: Sequence[Verification],
    models: Models,
) -> tuple[Course, list[Claim]]:
    """With the claims that its `others` stand for."""
    cases, lessons = claim_cases(claims, verdicts, models), corrections.about_claims()
    reworded = [lesson for lesson in lessons if lesson.instead]
    # These vectors name no message, so every forget removes them.
    texts = [without_subject(replace(lesson.about, statement=lesson.instead)) for lesson in reworded]
    vectors = models.embedder.embed(texts, [()] * len(texts))
    examples = [Example(cases[lesson.about.claim_id], lesson.wrong) for lesson in lessons]
    examples += [Example(Case(vector[None], 1), wrong=False, testable=False) for vector in vectors]
    ruled = corrections.ruled_claims()
    others = [claim for claim in claims if claim.claim_id not in ruled]
    times = [lesson.at for lesson in (*lessons, *reworded)]
    built_in = cache(partial(read_built_in, "claims", models.embedder))
    return Course(examples, times, [cases[claim.claim_id] for claim in others], built_in), others


def clashes_course(
    corrections: Corrections, claims: Sequence[Claim], conflicts: Sequence[Conflict], models: Models
) -> tuple[Course, list[Conflict]]:
    cases, lessons = clash_cases(conflicts, claims, models), corrections.about_clashes(conflicts)
    ruled = corrections.ruled_clashes(conflicts)
    others = [row for row in cases if row not in ruled]
    examples = [Example(cases[lesson.about], lesson.wrong) for lesson in lessons]
    built_in = cache(partial(read_built_in, "clashes", models.embedder))
    return Course(examples, [lesson.at for lesson in lessons], [cases[row] for row in others], built_in), others
