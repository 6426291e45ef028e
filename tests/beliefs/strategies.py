"""Random histories, dense in repeats, ties and conflicts."""

from typing import get_args

from hypothesis import strategies as st

from lumen_pipeline.beliefs.confidence import Decay
from lumen_pipeline.beliefs.model import FrameDefinition
from lumen_pipeline.core.rows.claims import ConflictKind, Origin
from tests.beliefs.histories import History

DECAYS = {
    "permanent": Decay(),
    "plan": Decay("exponential", days=9),
    "project": Decay("linear", amount=0.03),
    "situation": Decay("step", days=10, amount=0.5),
}
RARELY = st.sampled_from([False, False, False, True])


@st.composite
def histories(draw) -> History:
    history = History({name: FrameDefinition(name, decay) for name, decay in DECAYS.items()})
    for on in sorted(draw(st.lists(st.sampled_from(range(0, 40, 5)), min_size=6, max_size=16))):
        earlier = st.sampled_from(history.claims) if history.claims else st.nothing()
        history.say(
            draw(st.sampled_from("ABCD")),
            on,
            chat=draw(st.sampled_from([None, "one", "two"])),
            topic=draw(st.sampled_from([None, "x", "y"])),
            verdict="unsupported" if draw(RARELY) else "verified",
            against=draw(st.dictionaries(st.sampled_from(get_args(ConflictKind)), earlier)),
            origin=draw(st.sampled_from(get_args(Origin))),
            frame=draw(st.sampled_from(list(DECAYS))),
            orphaned=draw(RARELY),
            hedged=draw(RARELY),
            time_estimated=draw(RARELY),
        )
    return history
