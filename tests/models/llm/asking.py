"""A task that needs no understanding, and settings that point at the loopback server."""

from pydantic import BaseModel

from lumen_pipeline.models.llm.task import Item, Task

KEY = "not-a-real-key"
OVER_HTTP = ["anthropic", "openai-compatible"]


class Shout(BaseModel):
    loud: str


SHOUT = Task("shout", "extract", "Repeat the word in capitals.", Shout, answer_tokens=10)
# Two of these fill a call.
WORDY = Task("shout", "extract", "Repeat the word in capitals.", Shout, answer_tokens=2400)


def shout(question):
    return {"loud": question["word"].upper()}


def words(count):
    return [Item({"word": f"w{number}"}, (f"m{number}",)) for number in range(count)]


def heard(llm, count, task=SHOUT):
    return [answer and answer.loud for answer in llm.answers(task, words(count))]


def shouted(count):
    return [f"W{number}" for number in range(count)]


def sizes(provider):
    return [len(request.questions) for request in provider.requests]


def configure(home, provider, anthropic=(), server=(), **settings):
    llm = {
        **settings,
        "anthropic": {"base_url": provider.url, **dict(anthropic)},
        "openai_compatible": {"base_url": f"{provider.url}/v1", "model": "tiny", **dict(server)},
    }
    home.edit_settings(lambda document: document.update(llm=llm))
