"""A model-written history that holds a secret, and helpers that forget it without a rebuild."""

import json

from lumen_pipeline.core.times import utc_now
from lumen_pipeline.maintenance.forget.plan import make_plan
from lumen_pipeline.maintenance.forget.purge import finish_forgetting
from lumen_pipeline.maintenance.forget.targets import Request
from lumen_pipeline.sources.registry import add_source
from lumen_pipeline.sources.scan import scan
from lumen_pipeline.store.evidence import Evidence
from lumen_pipeline.store.tombstones import Tombstones

SECRET = "I live in Zürvenhaag."
WORDS = ("rvenhaag", "lovely harbour")


def chat(name, day, *turns, **fields):
    roles = ("user", "assistant")
    messages = [
        {"id": f"{name}-{n}", "role": roles[n % 2], "timestamp": f"{day}T09:0{n}:00Z", "content": text}
        for n, text in enumerate(turns)
    ]
    return {"id": name, "messages": messages, **fields}


def summary(name, day, text):
    return {"id": name, "timestamp": day, "summary": text}


HISTORY = [
    chat("town", "2025-01-06", SECRET, "It has a lovely harbour.", "I work as a nurse.", "Go on.", title="Zürvenhaag"),
    chat("nuts", "2025-01-20", "I am allergic to peanuts.", "Read labels. Bakers in Zürvenhaag print them."),
    chat("violin", "2025-02-03", "I play the violin.", "Go on."),
    summary("week", "2025-02-10", "The user lives in Zürvenhaag.\nThe user owns a red bicycle."),
]
LATER = summary("year", "2099-01-01", "The user likes jazz. The user has settled in ZURVENHAAG.")


def write(path, records):
    path.write_text("".join(json.dumps(each) + "\n" for each in records))
    return path


def read(home, path, records):
    add_source(home.create(), write(path, records))
    scan(home, utc_now())
    return home


def texts(home):
    return {message.message_id: message.text for message in Evidence(home).read_all()}


def add_tombstone(home, **names):
    plan = make_plan(home, Request(**names), utc_now())
    Tombstones(home).add(plan.tombstone)
    return plan


def forget(home, **names):
    plan = add_tombstone(home, **names)
    finish_forgetting(home)
    return plan
