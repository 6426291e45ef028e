"""The step that composes the pages."""

from functools import partial

from lumen_pipeline.claims.llm.sentences import check_sentences
from lumen_pipeline.rows.beliefs import Belief, Contradiction, Support
from lumen_pipeline.rows.claims import Claim
from lumen_pipeline.rows.pages import Synthesis
from lumen_pipeline.steps.beliefs import BELIEFS
from lumen_pipeline.steps.build import Build
from lumen_pipeline.steps.tail import Derived, Tail
from lumen_pipeline.steps.topics import read_topics
from lumen_pipeline.steps.versions import code_version
from lumen_pipeline.synthesis.compose import Writer, compose_pages
from lumen_pipeline.synthesis.prose import write_overviews


def _compose(build: Build, claims: list[Claim]) -> Derived:
    topics = read_topics(build)
    beliefs, supports = BELIEFS.read(build, Belief), BELIEFS.read(build, Support)
    contradictions = BELIEFS.read(build, Contradiction)
    write = overview_writer(build)
    pages = compose_pages(build.home, topics.topics, topics.edges, beliefs, claims, supports, contradictions, write)
    return Derived({Synthesis: pages})


def overview_writer(build: Build) -> Writer | None:
    check = partial(check_sentences, build.llm, build.models.reader)
    return partial(write_overviews, build.llm, check) if build.llm.serves("write") else None


SYNTHESES = Tail("syntheses", (Synthesis,), code_version("synthesis"), _compose, BELIEFS)
