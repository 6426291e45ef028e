import io
import json
import sys
from dataclasses import dataclass, replace

import pytest

from lumen_pipeline.cli import main
from lumen_pipeline.core.rows.topics import Summary, TopicMember
from lumen_pipeline.steps.publishing import with_current_beliefs
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.publish import publish
from tests.beliefs.histories import day


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")


@pytest.fixture
def lumen(home, capsys, monkeypatch):
    def run(*arguments, typed=""):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        with pytest.raises(SystemExit) as end:
            main([*map(str, arguments), "--home", str(home.root)])
        return Ran(end.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def learn(home):
    """Publish a history as the last step of a run does."""

    def learn(history):
        grouped = {
            topic: tuple(k for k in history.topics if history.topics[k] == topic) for topic in history.topics.values()
        }
        contents = replace(
            history.contents(day(200)),
            summaries=[Summary(topic, topic, topic, day(0), "", keys) for topic, keys in grouped.items()],
            members=[TopicMember(topic, topic, topic, topic, 1.0) for topic in grouped],
        )
        publish(home, with_current_beliefs(home.create(), contents, day(200)), day(200))

    return learn
