"""The step that composes the pages."""

from lumen_pipeline.core.rows.beliefs import Belief, Contradiction, Support, UserRecord
from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.core.rows.pages import Synthesis
from lumen_pipeline.steps.beliefs import BELIEFS
from lumen_pipeline.steps.context import RunContext
from lumen_pipeline.steps.publishing import overview_writer
from lumen_pipeline.steps.tail import Derived, Tail
from lumen_pipeline.steps.topics import read_topics
from lumen_pipeline.steps.versions import code_version
from lumen_pipeline.synthesis.pages import compose_pages


def _compose(build: RunContext, claims: list[Claim]) -> Derived:
    topics = read_topics(build)
    beliefs, supports = BELIEFS.read(build, Belief), BELIEFS.read(build, Support)
    contradictions, records = BELIEFS.read(build, Contradiction), BELIEFS.read(build, UserRecord)
    rows = (beliefs, claims, supports, contradictions, records)
    pages = compose_pages(build.home, topics.topics, topics.edges, *rows, overview_writer(build.llm))
    return Derived({Synthesis: pages})


SYNTHESES = Tail("syntheses", (Synthesis,), code_version("synthesis"), _compose, BELIEFS)
