"""Whether the loop is on, and how far it has got. Neither file holds any text."""

from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, ValidationError

from lumen_pipeline.reflection.shelf import folder
from lumen_pipeline.store.atomic import write_text
from lumen_pipeline.store.home import Home


class LastTick(BaseModel):
    number: int = 0
    at: datetime | None = None
    situation: str = ""


def last_tick(home: Home) -> LastTick:
    """A lost file costs one needless tick."""
    try:
        return LastTick.model_validate_json(_state(home).read_bytes())
    except (FileNotFoundError, ValidationError):
        return LastTick()


def record_tick(home: Home, tick: LastTick) -> None:
    write_text(_state(home), tick.model_dump_json())


def is_on(home: Home) -> bool:
    return not _stopped(home).exists()


def start_loop(home: Home, profile: str | None = None) -> str:
    """Returns what to tell whoever asked."""
    settings = home.settings().reflection
    if profile and profile != settings.profile:
        settings.named(profile)
        home.edit_settings(lambda document: document.setdefault("reflection", {}).update(profile=profile))
    _stopped(home).unlink(missing_ok=True)
    return f"Reflection is on, with the profile {profile or settings.profile}. It ticks while `lumen ui` runs."


def stop_loop(home: Home) -> str:
    """The switch is a file of its own, so that a tick under way cannot undo it."""
    write_text(_stopped(home.create()), "")
    return "Reflection is stopped. A tick under way finishes, and `lumen reflect` still works."


def _state(home: Home) -> Path:
    return folder(home) / "state.json"


def _stopped(home: Home) -> Path:
    return folder(home) / "stopped"
