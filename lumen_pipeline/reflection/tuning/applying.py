"""Apply the version in use. It comes after the shipped checks, and can only take away from what they passed."""

from collections.abc import Sequence
from dataclasses import replace

from lumen_pipeline.core.rows.claims import Claim, Conflict, Verification
from lumen_pipeline.models.suite import Models
from lumen_pipeline.reflection.tuning.course import claims_course, clashes_course
from lumen_pipeline.reflection.tuning.lessons import Corrections
from lumen_pipeline.reflection.tuning.versions import Fit

HELD_BACK = "tuning holds it back: it is like the extractions that the user corrected"


def hold_back(
    fit: Fit,
    corrections: Corrections,
    verified: Sequence[Claim],
    verdicts: Sequence[Verification],
    models: Models,
) -> list[Verification] | None:
    """None if the head has lapsed."""
    course, others = claims_course(corrections, verified, verdicts, models)
    if (places := course.doubted(fit.knobs, fit.until)) is None:
        return None
    held = {others[number].claim_id for number in places}
    return [replace(row, verdict="unsupported", reason=HELD_BACK) if row.claim_id in held else row for row in verdicts]


def soften(
    fit: Fit, corrections: Corrections, verified: Sequence[Claim], conflicts: Sequence[Conflict], models: Models
) -> list[Conflict] | None:
    """A doubted clash becomes a nuance: it stays on the pages, and neither retires nor weakens a belief."""
    course, others = clashes_course(corrections, verified, conflicts, models)
    if (places := course.doubted(fit.knobs, fit.until)) is None:
        return None
    doubted = {others[number] for number in places}
    return [replace(row, kind="nuance") if row in doubted else row for row in conflicts]
