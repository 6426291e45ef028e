import pytest

from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.reflection.digest import write_digest
from lumen_pipeline.reflection.goals.tracking import update_goals
from lumen_pipeline.reflection.questions.queue import form_questions
from lumen_pipeline.reflection.tasks import publish_reflections
from lumen_pipeline.reflection.tick import open_tick
from tests.beliefs.histories import History, day
from tests.cli.conftest import home, learn, lumen  # noqa: F401
from tests.models.llm.conftest import (
    scripts,  # noqa: F401
)

TODAY = 200


class Life(History):
    def remark(self, words, on):
        """A message that gave no claim."""
        key = f"r{len(self.messages)}"
        self.messages.append(Message(key, key, key, key, "s", 0, "user", None, day(on), False, words))
        return key


@pytest.fixture
def life(home):  # noqa: F811
    home.edit_settings(lambda document: document.update(user="Dana"))
    return Life()


@pytest.fixture(autouse=True)
def _clock(monkeypatch):
    for module in ("cli.commands.goals", "mcp.tools"):
        monkeypatch.setattr(f"lumen_pipeline.{module}.utc_now", lambda: day(TODAY))


@pytest.fixture
def reflect(home, learn, life):  # noqa: F811
    """Publish the life as it is now, and run the three tasks that bear on goals."""

    def reflect(on=TODAY, **options):
        learn(life)
        tick = open_tick(home, day(on), **options)
        for task in (update_goals, form_questions, write_digest):
            task(tick)
        publish_reflections(home)
        return tick

    return reflect
