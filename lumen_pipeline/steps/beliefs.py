"""The step that forms the beliefs."""

from lumen_pipeline.beliefs.decisions import read_decisions
from lumen_pipeline.beliefs.formation import BeliefInputs, form_beliefs
from lumen_pipeline.beliefs.frames import read_frames
from lumen_pipeline.core.rows.beliefs import Belief, BeliefVersion, Contradiction, Derivation, Support, UserRecord
from lumen_pipeline.core.rows.claims import Claim, Conflict, DeclaredConflict, Grouping, Verification
from lumen_pipeline.core.rows.topics import Topic
from lumen_pipeline.steps.claims import CONFLICTS, GROUPINGS, VERIFICATIONS
from lumen_pipeline.steps.context import Rows, RunContext
from lumen_pipeline.steps.months import MESSAGES
from lumen_pipeline.steps.tail import Derived, Tail
from lumen_pipeline.steps.topics import read_topics
from lumen_pipeline.steps.versions import code_version
from lumen_pipeline.store.journal import Journal

ROW_TYPES = (Belief, Support, Contradiction, BeliefVersion, Derivation, UserRecord)


def _believe(build: RunContext, claims: list[Claim]) -> Derived:
    topics = read_topics(build)
    inputs = BeliefInputs(
        read_frames(build.home),
        MESSAGES.current(build),
        claims,
        GROUPINGS.read(build, Grouping),
        VERIFICATIONS.read(build, Verification),
        CONFLICTS.read(build, Conflict),
        topics.topic_of_message(),
        CONFLICTS.read(build, DeclaredConflict),
    )
    mark = Journal(build.home).mark()  # first, so that an entry made meanwhile shows as news
    found = form_beliefs(inputs, read_decisions(build.home), build.clock)
    if found.dormant:
        build.warnings.append(f"{len(found.dormant)} of your decisions no longer apply: see `lumen undo --list`")
    tables: Rows = {
        Belief: found.beliefs,
        Support: found.supports,
        Contradiction: found.contradictions,
        BeliefVersion: found.history,
        Derivation: found.derivations,
        UserRecord: found.records,
    }
    return Derived(tables, related={Topic: topics.topics}, journal=mark)


BELIEFS = Tail("beliefs", ROW_TYPES, code_version("beliefs"), _believe, CONFLICTS)
