"""Stores with known contents, built without models."""

from dataclasses import replace

from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.rows.topics import TopicEdge
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.publish import publish
from tests.beliefs.histories import History, day

AS_OF = day(210)


def dana():
    history = History()
    boston = history.say("Dana lives in Boston.", 0, topic="home")
    denver = history.say("Dana moved to Denver.", 100, topic="home", against={"update": boston})
    history.say("Dana lives in Boston.", 200, topic="home", against={"update": denver})
    history.say("Dana is allergic to peanuts.", 10, frame="permanent", topic="food")
    history.say("Dana is allergic to peanuts.", 20, frame="permanent", topic="food", certainty=0.95)
    tea = history.say("Dana loves the café’s tea.", 150, frame="preference", topic="food")
    history.say("Dana cannot stand tea.", 160, frame="preference", topic="food", against={"direct": tea})
    history.say("Dana will run a marathon.", 40, frame="plan", topic="sport")
    history.say("Sam is writing a novel.", 205, frame="plan", subject="Sam")
    history.say("Sam keeps bees.", 190, frame="permanent", subject="Sam", origin="summary")
    history.say("Dana owns a yacht.", 30, chat="boast", verdict="unsupported")
    history.messages.append(Message("aside", "c0", "c0", "aside", "s", 99, "user", None, day(0), False, "Small talk"))
    return history


def published(root, history, labels=None, user="Dana"):
    home = Home(root).create()
    home.edit_settings(lambda document: document.update(user=user))
    contents = history.contents(AS_OF)
    topics = [replace(topic, label=(labels or {}).get(topic.topic_id, topic.label)) for topic in contents.topics]
    edges = [TopicEdge(a.topic_id, b.topic_id, 0.5) for a, b in zip(topics[::2], topics[1::2], strict=False)]
    publish(home, replace(contents, topics=topics, edges=edges), AS_OF)
    return home
