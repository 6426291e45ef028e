"""Read one file of a source into messages, keeping count of what it gave and what was skipped."""

from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.evidence import SourcePart, StoredMessage
from lumen_pipeline.errors import LumenError
from lumen_pipeline.sources.cleaning import Cleaner
from lumen_pipeline.sources.formats import read_file
from lumen_pipeline.sources.merging import MessageBatch
from lumen_pipeline.sources.messages import PreparedConversation, to_messages
from lumen_pipeline.sources.note_identity import NoteFile
from lumen_pipeline.sources.readers import lcm, notes
from lumen_pipeline.sources.records import (
    LONG_MESSAGE,
    MESSAGE_CHARACTERS,
    RULES_VERSION,
    Conversation,
    DamagedFile,
    Fidelity,
    Part,
    Skip,
    Unreadable,
)

if TYPE_CHECKING:
    pass


SKIPS_LISTED = 1000


@dataclass(slots=True)
class FileReader:
    path: Path
    source_id: str = ""
    name: str = ""
    """Its name in the ledger."""
    undated_notes: bool = True
    before: Mapping[str, SourcePart] = field(default_factory=dict)
    cleaner: Cleaner = field(default_factory=Cleaner)
    among_others: bool = False
    """Whether it is one of several files in a folder, so that nobody named it."""
    parts: dict[str, SourcePart] = field(default_factory=dict)
    format: str | None = None
    conversations: int = 0
    messages: int = 0
    """In the whole file, also where it was not read again."""
    skipped: int = 0
    skips: list[Skip] = field(default_factory=list)
    _doubts: int = 0

    def stream(self, now: datetime) -> Generator[MessageBatch, None, None]:
        """Yield what is new, a conversation at a time."""
        for item in read_file(self.path, self.undated_notes, self.among_others):
            if isinstance(item, Skip):
                self.skip(item)
            elif isinstance(item, Part):
                try:
                    yield from self._read_part(item, now)
                except Unreadable as error:  # a packed database's rows are fetched outside `read_file`
                    raise DamagedFile(self.path, str(error)) from None
            elif prepared := self._prepare(item, now, file=self._file_of(item)):
                self._count(item.format, prepared.total)
                yield MessageBatch(prepared.messages, prepared.links, secrets=prepared.secrets)
        for name, part in self.before.items():
            if name not in self.parts and part.format == lcm.FORMAT:
                self.parts[name] = part
                if not self._doubts:
                    self.parts[name] = replace(part, stamp="", turns=0, held=(), dropped=(*part.dropped, *part.held))
                    yield MessageBatch(dropped=_keys(part.held))

    def skip(self, skip: Skip) -> None:
        self.skipped += 1
        self._doubts += skip.may_hide_summary
        if len(self.skips) < SKIPS_LISTED:
            self.skips.append(skip)

    def left_out_anything(self) -> bool:
        """Whether the file is in a known format, though software may have written all that it holds."""
        return bool(self.cleaner.cut or self.cleaner.automated)

    def nothing_found(self) -> LumenError:
        """An import that succeeds with nothing would hide that a format has changed."""
        first = f" ({self.skips[0].position}: {self.skips[0].cause})" if self.skips else ""
        return LumenError(f"{self.path}: holds no messages that Lumen can read{first}")

    def _read_part(self, part: Part, now: datetime) -> Iterator[MessageBatch]:
        name, stamp = content_hash(part.name), part.stamp and content_hash(RULES_VERSION, part.stamp)
        last = self.before.get(name) or SourcePart(self.source_id, self.name, name)
        cut, automated = self.cleaner.cut, self.cleaner.automated
        if not stamp or stamp != last.stamp or (last.automated and self.cleaner.reads_automated):
            skipped, doubts = self.skipped, self._doubts
            arrivals, state = MessageBatch(), replace(last, messages=0, turns=0)
            for item in part.items:
                if isinstance(item, Skip):
                    self.skip(item)
                elif item.format == notes.FORMAT:
                    file = file_id(self.source_id, self.name, name)
                    state = _note_read(state, file, self._prepare(item, now, file=file), arrivals)
                elif prepared := self._prepare(item, now, last):
                    arrivals.extend(MessageBatch(prepared.messages, prepared.links, secrets=prepared.secrets))
                    state = replace(prepared.progress or state, format=item.format, messages=prepared.total)
            if part.tracked and state.format != notes.FORMAT:
                state = _reconcile(state, arrivals, sure=doubts == self._doubts)
            # One with bad records is read again next time, so that they stay listed.
            last = replace(state, stamp=stamp if skipped == self.skipped else "")
            last = replace(last, cut=self.cleaner.cut - cut, automated=self.cleaner.automated - automated)
            yield arrivals
        self.cleaner.cut, self.cleaner.automated = cut + last.cut, automated + last.automated
        self.parts[name] = last
        self._count(last.format, last.messages)

    def _prepare(
        self, conversation: Conversation, now: datetime, known: SourcePart | None = None, file: str = ""
    ) -> PreparedConversation | None:
        return to_messages(self._within_limit(conversation), self.source_id, now, known, self.cleaner, file)

    def _file_of(self, conversation: Conversation) -> str:
        return file_id(self.source_id, self.name) if conversation.fidelity is Fidelity.CONVERTED else ""

    def _within_limit(self, conversation: Conversation) -> Conversation:
        """A turn that is too long is blanked, so that the others keep their places."""
        turns = list(conversation.turns)
        for place, turn in enumerate(turns):
            if len(turn.text) > MESSAGE_CHARACTERS:
                position = f"conversation {self.conversations + 1}, message {place + 1}"
                self.skip(Skip(position, LONG_MESSAGE, may_hide_summary=turn.role == "summary"))
                turns[place] = replace(turn, text="", typed=None)
        return replace(conversation, turns=turns)

    def _count(self, read_as: str | None, messages: int) -> None:
        if messages:
            self.format = self.format or read_as
            self.conversations += 1
            self.messages += messages


def file_id(source_id: str, name: str, part: str = "") -> str:
    """What a message's `files` call a file, or the note in one."""
    return content_hash("file", source_id, name, part)


def _note_read(
    state: SourcePart, file: str, prepared: PreparedConversation | None, arrivals: MessageBatch
) -> SourcePart:
    """Add the note to `arrivals`. Whether it is new, edited or moved is decided against the evidence."""
    rows = prepared.messages if prepared else []
    note = next((row for row in rows if row.files), None)
    arrivals.extend(MessageBatch(rows, secrets=prepared.secrets if prepared else set()))
    last_key, was_absent = next(iter(_keys(state.held)), None), bool(state.held) and state.held == state.dropped
    arrivals.notes.append(NoteFile(file, note, prepared.links if prepared else (), last_key, was_absent))
    held = (_entry(note),) if note else state.held
    return replace(state, format=notes.FORMAT, messages=int(note is not None), held=held, dropped=())


def _reconcile(state: SourcePart, arrivals: MessageBatch, sure: bool) -> SourcePart:
    """Compare the summaries with those of the last reading, and add the differences to `arrivals`."""
    rows = [row for row in arrivals.messages if row.role == "summary"]
    held = {_entry(row): row for row in rows}
    same, seen, present = set(state.held), _keys((*state.held, *state.dropped)), _keys(tuple(held))
    arrivals.rewritten += [row for entry, row in held.items() if entry not in same and row.message_key in seen]
    missing, dropped = ([e for e in old if e.split()[0] not in present] for old in (state.held, state.dropped))
    if not sure:
        return replace(state, held=(*held, *missing), dropped=tuple(dropped))
    arrivals.dropped |= _keys(tuple(missing))
    return replace(state, held=tuple(held), dropped=(*dropped, *missing))


def _entry(row: StoredMessage) -> str:
    return f"{row.message_key} {row.conversation_key} {content_hash(row.text, row.role)}"


def _keys(entries: tuple[str, ...]) -> dict[str, str]:
    return {message: conversation for message, conversation, _ in map(str.split, entries)}
