"""Words that reach Lumen directly, from `lumen chat` or an agent.

They wait under `evidence/observations/` for the next scan, so that evidence never changes under a run in progress.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.evidence import Role
from lumen_pipeline.errors import LumenError
from lumen_pipeline.sources.cleaning import Cleaner, clean
from lumen_pipeline.sources.messages import to_messages
from lumen_pipeline.sources.records import Conversation, Turn
from lumen_pipeline.sources.secrets import remove_secrets
from lumen_pipeline.store.atomic import write_text
from lumen_pipeline.store.evidence import Arrivals, Evidence, Merged
from lumen_pipeline.store.home import Home

FORMAT = "observation"
LONGEST = 20_000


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

    def arrivals(self, cleaner: Cleaner | None = None) -> Arrivals:
        turn = Turn(self.role, self.text, self.message_id, said_at=self.said_at)
        conversation = Conversation(
            FORMAT, [turn], self.conversation_id, key=content_hash(FORMAT, self.conversation_id)
        )
        prepared = to_messages(conversation, self.source_id, self.said_at, cleaner=cleaner)
        return Arrivals(prepared.messages if prepared else [])


def observation_by(source_id: str, role: Role, text: str, said_at: datetime) -> Observation:
    """An agent's observation. A day with one client is one witness, so an agent cannot talk a belief up."""
    return Observation(source_id, f"{source_id}:{said_at.date()}", role, text, said_at)


def fit_to_store(text: str, role: Role, earlier: Sequence[str] = ()) -> str:
    """The words without Lumen's own output or secrets. An `earlier` turn can show that a word is a secret."""
    if len(text) > LONGEST:
        raise LumenError(f"the text is over {LONGEST:,} characters: save it as a file, and give that to `lumen run`")
    return remove_secrets([*earlier, clean(text, role)])[-1]


def save(home: Home, observation: Observation) -> None:
    """Its text must come from `fit_to_store`. The same words in the same conversation are one message."""
    record = json.dumps(asdict(observation), default=datetime.isoformat)
    write_text(_folder(home.create()) / f"{observation.message_id}.json", record)


def waiting(home: Home) -> list[Path]:
    return sorted(_folder(home).glob("*.json"))


def admit(home: Home, cleaner: Cleaner, screen: Callable[[Arrivals], Arrivals]) -> Merged:
    """Move what waits into the evidence. After a crash in between, it is merged again to the same effect."""
    files, arrivals = waiting(home), Arrivals()
    for file in files:
        try:
            record = json.loads(file.read_bytes())
            observation = Observation(**record | {"said_at": datetime.fromisoformat(record["said_at"])})
            arrivals.extend(observation.arrivals(cleaner))
        except (ValueError, KeyError, TypeError):
            raise LumenError(f"{file} is damaged: restore it from a backup, or delete it") from None
    merged = Evidence(home).merge(screen(arrivals))
    for file in files:
        file.unlink()
    return merged


def _folder(home: Home) -> Path:
    return home.evidence / "observations"
