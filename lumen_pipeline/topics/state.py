"""What topics carry from one run to the next. It is one file, so it is replaced whole."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.atomic import write_text
from lumen_pipeline.store.home import Home


class KnownTopic(BaseModel):
    members: list[str]
    centroid: list[float]
    label: str = ""
    slug: str = ""
    labelled_members: list[str] = []
    """The members at the time that the label was chosen."""


class TopicState(BaseModel):
    model: str = ""
    topics: dict[str, KnownTopic] = {}
    """As discovery and tagging left them, before the user's decisions."""
    held: dict[str, KnownTopic] = {}
    """The names of the topics that exist only by a decision."""
    shown: str = ""
    """The digest of the topics that were last named."""
    aliases: dict[str, str] = {}
    seen: dict[str, str] = {}
    """The digest of the text of each summary that has been considered."""
    outliers: list[str] = []
    """What the last discovery left outside every topic."""
    discovered: str = ""
    """The digest of the last discovery's input."""

    @property
    def known(self) -> dict[str, KnownTopic]:
        return self.held | self.topics


def read_state(home: Home) -> TopicState:
    try:
        return TopicState.model_validate_json(_file(home).read_bytes())
    except FileNotFoundError:
        return TopicState()
    except ValidationError:
        raise LumenError(f"{_file(home)} is damaged: restore it, or delete it to discover topics afresh") from None


def write_state(home: Home, state: TopicState) -> None:
    write_text(_file(home), state.model_dump_json())


def _file(home: Home) -> Path:
    return home.history / "topics.json"
