"""Model-written histories with something to ask about. They lie years back, so that today's date changes nothing."""

from datetime import UTC

from lumen_pipeline.reflection.questions.beliefs import BeliefIndex
from lumen_pipeline.reflection.questions.queue import form_queue
from tests.beliefs.histories import History, day

LONG_AGO = -730  # 2 January 2024


def dana():
    history = History()
    history.say("Dana lives in Boston.", LONG_AGO, topic="home")
    history.say("Dana plans to climb Rainier by March.", LONG_AGO, frame="plan", topic="sport")
    tabs = history.say("Dana prefers tabs.", LONG_AGO, frame="preference", topic="code")
    history.say("Dana prefers spaces.", LONG_AGO + 9, frame="preference", topic="code", against={"direct": tabs})
    return history


def material(history, user="Dana", zone=UTC):
    found = history.replay(day(0))
    return BeliefIndex(
        user, zone, found.history, history.claims, found.supports, found.contradictions, history.conflicts, [], []
    )


def queue(history, on, raised=(), proposals=()):
    return form_queue(material(history), [], raised, proposals, day(on))


def held(statement, **changes):
    history = History()
    history.say(statement, 9, **changes)
    (belief,) = material(history).beliefs.values()
    return belief
