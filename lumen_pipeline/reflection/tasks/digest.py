"""The faculty that writes the digest."""

from lumen_pipeline.core.rows.pages import Synthesis
from lumen_pipeline.reflection.faculty import Faculty
from lumen_pipeline.reflection.tick import Tick


def _work(tick: Tick) -> int:
    from lumen_pipeline.reflection.narrative.writing import write_digest
    from lumen_pipeline.reflection.questions.reading import read_questions
    from lumen_pipeline.reflection.research.casebook import FINDINGS, INVESTIGATIONS
    from lumen_pipeline.steps.publishing import overview_writer

    questions = [question for question in read_questions(tick.home, tick.now) if question.status == "open"]
    findings = [finding for finding in FINDINGS.read(tick.home) if finding.verdict == "verified"]
    asked = {row.question_id: row.question for row in INVESTIGATIONS.read(tick.home)}
    llm = tick.tiers.llm()
    return int(write_digest(tick, questions, findings, asked, overview_writer(llm) if llm else None))


FACULTY = Faculty(
    name="digest",
    doing="Writing the digest",
    description="A row is a dated page of what was learned, what changed and what is open since the last one.",
    row_type=Synthesis,
    work=_work,
)
