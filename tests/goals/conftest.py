import pytest

from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.reflection.tasks import digest, goals, questions
from lumen_pipeline.reflection.tasks.opening import open_tick
from lumen_pipeline.reflection.tasks.publishing import publish_reflections
from tests.beliefs.histories import History, day
from tests.cli.conftest import (
    lumen,  # noqa: F401
)
from tests.llm.conftest import provider, scripts  # noqa: F401

TODAY = 200


class Life(History):
    def remark(self, words, on):
        """A message that gave no claim."""
        key = f"r{len(self.messages)}"
        self.messages.append(Message(key, key, key, key, "s", 0, "user", None, day(on), False, words))
        return key


@pytest.fixture
def life(home):
    home.edit_settings(lambda document: document.update(user="Dana"))
    return Life()


@pytest.fixture(autouse=True)
def _clock(monkeypatch):
    for module in ("cli.commands.goals", "mcp.goals"):
        monkeypatch.setattr(f"lumen_pipeline.{module}.utc_now", lambda: day(TODAY))


@pytest.fixture
def reflect(home, learn, life):
    """Publish the life as it is now, and let three of the faculties work."""

    def reflect(on=TODAY, **options):
        learn(life)
        tick = open_tick(home, day(on), **options)
        for faculty in (goals.FACULTY, questions.FACULTY, digest.FACULTY):
            faculty.work(tick)
        publish_reflections(home)
        return tick

    return reflect
