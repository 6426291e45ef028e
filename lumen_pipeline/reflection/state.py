"""What reflection keeps on disk: its Parquet tables, its thoughts, the last tick and the on/off switch.

The files lie under `history/`, so that they are backed up.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import BaseModel, ValidationError

from lumen_pipeline.store.atomic import write_text
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.parquet import read_rows, write_rows

Tier = Literal["arithmetic", "local", "frontier"]
ConcernKind = Literal["belief", "question", "goal"]
ThoughtOutcome = Literal["noted", "upheld", "doubted", "conflict", "linked", "asked", "answered", "proposed", "failed"]

Row = TypeVar("Row")


@dataclass(frozen=True, slots=True, kw_only=True)
class Thought:
    """One thought about a belief, a question or a goal."""

    thought_id: Annotated[str, "Made from its faculty, its concern and its words."]
    parent_id: Annotated[str | None, "The thought that led to it."] = None
    tick: Annotated[int, "The number of the tick in which it was thought."]
    thought_at: Annotated[datetime, "That tick's clock, in UTC."]
    profile: Annotated[str, "The attention profile of that tick."]
    faculty: Annotated[str, "Who thought it: attention, skeptic, resonator, and so on."]
    kind: Annotated[str, "What sort of thought it is, such as critique, connect or audit."]
    about_kind: Annotated[ConcernKind | None, "belief, question or goal."] = None
    about_id: Annotated[str | None, "The id of that belief, question or goal."] = None
    text: Annotated[str, "The thought."]
    score: Annotated[float | None, "The attention score that won it its turn, from 0 to 1."] = None
    tier: Annotated[Tier, "arithmetic (no LLM), local or frontier."] = "arithmetic"
    cost: Annotated[float, "In dollars."] = 0.0
    outcome: Annotated[
        ThoughtOutcome, "noted, upheld, doubted, conflict, linked, asked, answered, proposed or failed."
    ] = "noted"
    question: Annotated[str | None, "The question that it raises, for the queue."] = None
    belief_ids: Annotated[tuple[str, ...], "The beliefs that it cites."] = ()
    message_keys: Annotated[tuple[str, ...], "The messages that it rests on. It is forgotten with any of them."] = ()


@dataclass(frozen=True)
class ParquetTable(Generic[Row]):
    """A Parquet file that is always replaced whole.

    Writers hold the run lock. The user's decisions go to the journal instead.
    """

    name: str
    row_type: type[Row]

    def path(self, home: Home) -> Path:
        return reflection_folder(home) / f"{self.name}.parquet"

    def read(self, home: Home) -> list[Row]:
        return read_rows(self.path(home), self.row_type)

    def write(self, home: Home, rows: Iterable[Row]) -> None:
        write_rows(self.path(home), self.row_type, rows)

    def clear(self, home: Home) -> None:
        self.path(home).unlink(missing_ok=True)

    def discard(self, home: Home, matches: Callable[[Row], bool]) -> None:
        """Delete the rows that match. The file is rewritten only if there are any."""
        rows = self.read(home)
        kept = [row for row in rows if not matches(row)]
        if len(kept) < len(rows):
            self.write(home, kept)


THOUGHTS = ParquetTable("thoughts", Thought)


class LastTick(BaseModel):
    """The last tick that finished. It holds no text."""

    number: int = 0
    at: datetime | None = None
    situation: str = ""


@dataclass(frozen=True, slots=True)
class QueueClock:
    """The time at which reflection last formed the queue."""

    store_as_of: Annotated[datetime, "The clock of the store that it read. With a newer store, this row is void."]
    at: Annotated[datetime, "The tick's clock, in UTC."]


CLOCK = ParquetTable("queue_clock", QueueClock)


def reflection_folder(home: Home) -> Path:
    """Return the folder that holds all of these files."""
    return home.history / "reflection"


def last_tick(home: Home) -> LastTick:
    """Return the last finished tick. A lost or damaged file only costs one needless tick."""
    try:
        return LastTick.model_validate_json(_state_file(home).read_bytes())
    except (FileNotFoundError, ValidationError):
        return LastTick()


def record_tick(home: Home, tick: LastTick) -> None:
    write_text(_state_file(home), tick.model_dump_json())


def is_on(home: Home) -> bool:
    """Return True unless the user has stopped the scheduled ticks."""
    return not _stop_file(home).exists()


def start_loop(home: Home, profile: str | None = None) -> str:
    """Turn the scheduled ticks on, optionally with another attention profile, and return a message for the user."""
    settings = home.settings().reflection
    if profile and profile != settings.profile:
        settings.named(profile)
        home.edit_settings(lambda document: document.setdefault("reflection", {}).update(profile=profile))
    _stop_file(home).unlink(missing_ok=True)
    return f"Reflection is on, with the profile {profile or settings.profile}. It ticks while `lumen ui` runs."


def stop_loop(home: Home) -> str:
    """Turn the scheduled ticks off, and return a message for the user.

    The switch is a file of its own, so that a running tick cannot undo it.
    """
    write_text(_stop_file(home.create()), "")
    return "Reflection is stopped. A tick under way finishes, and `lumen reflect` still works."


def _state_file(home: Home) -> Path:
    return reflection_folder(home) / "state.json"


def _stop_file(home: Home) -> Path:
    return reflection_folder(home) / "stopped"
