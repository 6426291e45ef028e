"""Every faculty, in the order of a tick."""

from lumen_pipeline.reflection.faculty import Faculty
from lumen_pipeline.reflection.tasks import (
    attention,
    digest,
    goals,
    investigation,
    questions,
    resonator,
    skeptic,
    tuning,
)

FACULTIES: tuple[Faculty, ...] = tuple(
    module.FACULTY for module in (skeptic, resonator, goals, questions, attention, investigation, digest, tuning)
)
