"""What must hold of beliefs and of the rows that go with them."""

from lumen_pipeline.core.rows.beliefs import Belief, BeliefVersion, Contradiction, Derivation, Support, UserRecord
from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.core.rows.topics import Topic
from lumen_pipeline.store.expectations import SHARE, Suite

BELIEF = (Belief, "belief_id")

BELIEFS = Suite(
    Belief,
    ("belief_id",),
    ranges={"confidence": SHARE, "entrenchment": (1, 10), "witnesses": (0, None)},
    references={"superseded_by": BELIEF, "topic_id": (Topic, "topic_id")},
)
SUPPORTS = Suite(Support, ("claim_id",), references={"claim_id": (Claim, "claim_id"), "belief_id": BELIEF})
CONTRADICTIONS = Suite(
    Contradiction,
    ("earlier_belief_id", "later_belief_id"),
    references={"earlier_belief_id": BELIEF, "later_belief_id": BELIEF},
)
HISTORY = Suite(
    BeliefVersion, ("belief_id", "known_from"), ranges={"fresh_confidence": SHARE}, references={"belief_id": BELIEF}
)
DERIVATIONS = Suite(Derivation, ("belief_id", "source_id"), references={"belief_id": BELIEF})
RECORDS = Suite(UserRecord, ("record_id",))
