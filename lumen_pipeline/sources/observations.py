"""Words that reach Lumen directly, from `lumen chat` or an agent.

They wait under `evidence/observations/` for the next scan, so that evidence never changes under a run in progress.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.evidence import Role
from lumen_pipeline.core.text import counted
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.atomic import write_text
from lumen_pipeline.store.home import Home


@dataclass(frozen=True, slots=True)
class Observation:
    source_id: str
    conversation_id: str
    """One conversation is one witness, however often it says a thing."""
    role: Role
    text: str
    said_at: datetime

    @property
    def message_id(self) -> str:
        return content_hash(self.conversation_id, self.role, self.text)


@dataclass(frozen=True, slots=True)
class RelayedStatement:
    """An observation or, with a `question_id`, an answer. Its text must come from `fit_to_store`."""

    source_id: str
    role: Role
    text: str
    said_at: datetime
    question_id: str | None = None


Pending = TypeVar("Pending", Observation, RelayedStatement)


def agent_observation(source_id: str, role: Role, text: str, said_at: datetime) -> Observation:
    """An agent's observation. A day with one client is one witness, so an agent cannot talk a belief up."""
    return Observation(source_id, f"{source_id}:{said_at.date()}", role, text, said_at)


def save_observation(home: Home, observation: Observation) -> None:
    """Its text must come from `fit_to_store`. The same words in the same conversation are one message."""
    _write(home.create().evidence / "observations" / f"{observation.message_id}.json", observation)


def pending_observations(home: Home) -> list[Path]:
    return sorted((home.evidence / "observations").glob("*.json"))


def save_relayed(home: Home, relayed: RelayedStatement) -> None:
    """Keep it for the user's approval. The same words from the same client wait once."""
    _write(_file(home.create(), relayed), relayed)


def read_relayed(home: Home) -> list[RelayedStatement]:
    """All that waits, oldest first."""
    return sorted((read_pending(file, RelayedStatement) for file in _files(home)), key=lambda each: each.said_at)


def discard_relayed(home: Home, relayed: RelayedStatement) -> None:
    _file(home, relayed).unlink(missing_ok=True)


def forget_relayed(home: Home, is_forgotten: Callable[[str], bool]) -> None:
    for relayed in read_relayed(home):
        if is_forgotten(relayed.text):
            discard_relayed(home, relayed)


def approval_notices(home: Home) -> list[str]:
    """A line for the user, if anything waits."""
    count = len(_files(home))
    return [f"agents have relayed {counted(count, 'statement')}: approve or reject in `lumen review`"] if count else []


@contextmanager
def reporting_damage(file: Path) -> Iterator[None]:
    """Turn the errors that a damaged JSON file causes into one that names the file."""
    try:
        yield
    except (ValueError, KeyError, TypeError):
        raise LumenError(f"{file} is damaged: restore it from a backup, or delete it") from None


def read_pending(file: Path, kind: type[Pending]) -> Pending:
    """Read one pending observation or relayed statement."""
    with reporting_damage(file):
        record = json.loads(file.read_bytes())
        return kind(**record | {"said_at": datetime.fromisoformat(record["said_at"])})


def _write(file: Path, pending: Observation | RelayedStatement) -> None:
    write_text(file, json.dumps(asdict(pending), default=datetime.isoformat))


def _files(home: Home) -> list[Path]:
    return sorted((home.evidence / "relayed").glob("*.json"))


def _file(home: Home, relayed: RelayedStatement) -> Path:
    name = content_hash(relayed.source_id, relayed.role, relayed.text, relayed.question_id)
    return home.evidence / "relayed" / f"{name}.json"
