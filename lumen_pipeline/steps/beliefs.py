"""The step that forms the beliefs."""

from lumen_pipeline.beliefs.frames import load_frames
from lumen_pipeline.beliefs.replay import replay
from lumen_pipeline.rows.beliefs import Belief, BeliefVersion, Contradiction, Support
from lumen_pipeline.rows.claims import Claim, Conflict, Grouping, Verification
from lumen_pipeline.rows.topics import Topic
from lumen_pipeline.steps.build import Build
from lumen_pipeline.steps.claims import CONFLICTS, GROUPINGS, VERIFICATIONS
from lumen_pipeline.steps.months import MESSAGES
from lumen_pipeline.steps.tail import Derived, Tail
from lumen_pipeline.steps.topics import read_topics
from lumen_pipeline.steps.versions import code_version


def _believe(build: Build, claims: list[Claim]) -> Derived:
    topics = read_topics(build)
    found = replay(
        claims,
        GROUPINGS.read(build, Grouping),
        VERIFICATIONS.read(build, Verification),
        CONFLICTS.read(build, Conflict),
        load_frames(build.home.root / "frames.lm"),
        topics.topic_of_message(),
        build.clock,
        {message.message_key for message in MESSAGES.current(build) if message.orphaned},
    )
    return Derived(
        {
            Belief: found.beliefs,
            Support: found.supports,
            Contradiction: found.contradictions,
            BeliefVersion: found.history,
        },
        related={Topic: topics.topics},
    )


BELIEFS = Tail("beliefs", (Belief, Support, Contradiction, BeliefVersion), code_version("beliefs"), _believe, CONFLICTS)
