"""Read one file of a source into messages, keeping count of what it gave and what was skipped."""

from collections.abc import Generator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from lumen_pipeline.errors import LumenError
from lumen_pipeline.rows.evidence import StoredMessage
from lumen_pipeline.sources.formats import read_file
from lumen_pipeline.sources.messages import to_messages
from lumen_pipeline.sources.records import Skip

SKIPS_LISTED = 1000


@dataclass(slots=True)
class Reading:
    path: Path
    format: str | None = None
    conversations: int = 0
    messages: int = 0
    skipped: int = 0
    skips: list[Skip] = field(default_factory=list)

    def stream(self, source_id: str, now: datetime) -> Generator[list[StoredMessage], None, None]:
        """Yield the messages of one conversation at a time."""
        for item in read_file(self.path):
            if isinstance(item, Skip):
                self.skipped += 1
                if len(self.skips) < SKIPS_LISTED:
                    self.skips.append(item)
            elif messages := to_messages(item, source_id, now):
                self.format = self.format or item.format
                self.conversations += 1
                self.messages += len(messages)
                yield messages

    def nothing_found(self) -> LumenError:
        """An import that succeeds with nothing would hide that a format has changed."""
        first = f" ({self.skips[0].position}: {self.skips[0].cause})" if self.skips else ""
        return LumenError(f"{self.path}: holds no messages that Lumen can read{first}")
