"""What agents have relayed over MCP. It waits under `evidence/relayed/`, where no run reads it, for the user."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.evidence import Role
from lumen_pipeline.core.text import counted
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.atomic import write_text
from lumen_pipeline.store.home import Home


@dataclass(frozen=True, slots=True)
class Relayed:
    """An observation or, with a `question_id`, an answer. Its text must come from `fit_to_store`."""

    source_id: str
    role: Role
    text: str
    said_at: datetime
    question_id: str | None = None


def hold(home: Home, relayed: Relayed) -> None:
    """Keep it for the user's approval. The same words from the same client wait once."""
    write_text(_file(home.create(), relayed), json.dumps(asdict(relayed), default=datetime.isoformat))


def read_relayed(home: Home) -> list[Relayed]:
    """All that waits, oldest first."""
    return sorted(map(_read, _files(home)), key=lambda each: each.said_at)


def discard(home: Home, relayed: Relayed) -> None:
    _file(home, relayed).unlink(missing_ok=True)


def forget_relayed(home: Home, is_forgotten: Callable[[str], bool]) -> None:
    for relayed in read_relayed(home):
        if is_forgotten(relayed.text):
            discard(home, relayed)


def approval_notices(home: Home) -> list[str]:
    """A line for the user, if anything waits."""
    count = len(_files(home))
    return [f"agents have relayed {counted(count, 'statement')}: approve or reject in `lumen review`"] if count else []


def _read(path: Path) -> Relayed:
    try:
        record = json.loads(path.read_bytes())
        return Relayed(**record | {"said_at": datetime.fromisoformat(record["said_at"])})
    except (ValueError, KeyError, TypeError):
        raise LumenError(f"{path} is damaged: restore it from a backup, or delete it") from None


def _files(home: Home) -> list[Path]:
    return sorted((home.evidence / "relayed").glob("*.json"))


def _file(home: Home, relayed: Relayed) -> Path:
    name = content_hash(relayed.source_id, relayed.role, relayed.text, relayed.question_id)
    return home.evidence / "relayed" / f"{name}.json"
