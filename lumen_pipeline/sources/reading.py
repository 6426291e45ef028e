"""Read one file of a source into batches of messages, counting what it gave and what was skipped."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.evidence import SourcePart, StoredMessage
from lumen_pipeline.errors import LumenError
from lumen_pipeline.sources.cleaning import Cleaner
from lumen_pipeline.sources.formats import KNOWN_FORMATS, read_file
from lumen_pipeline.sources.merging import MessageBatch
from lumen_pipeline.sources.messages import PreparedConversation, to_messages
from lumen_pipeline.sources.note_identity import NoteFile
from lumen_pipeline.sources.readers import lcm, notes
from lumen_pipeline.sources.records import (
    LONG_MESSAGE,
    MESSAGE_CHARACTERS,
    RULES_VERSION,
    Account,
    Conversation,
    DamagedFile,
    Fidelity,
    Part,
    Skip,
    Unreadable,
)

MAX_SKIPS_LISTED = 1000


@dataclass(slots=True)
class FileReader:
    """One pass over one file. Afterwards it holds the counts that the ledger records."""

    path: Path
    source_id: str = ""
    name: str = ""
    """Its name in the ledger."""
    undated_notes: bool = True
    previous_parts: Mapping[str, SourcePart] = field(default_factory=dict)
    cleaner: Cleaner = field(default_factory=Cleaner)
    among_others: bool = False
    """Whether it is one of several files in a folder, so that nobody named it."""
    parts: dict[str, SourcePart] = field(default_factory=dict)
    format: str | None = None
    account: str | None = None
    conversations: int = 0
    messages: int = 0
    """The count for the whole file, including parts that were not read again."""
    skipped: int = 0
    skips: list[Skip] = field(default_factory=list)
    _skips_hiding_summaries: int = 0

    def stream(self, now: datetime) -> Generator[MessageBatch, None, None]:
        """Yield what is new, a conversation at a time."""
        for item in read_file(self.path, self.undated_notes, self.among_others):
            if isinstance(item, Skip):
                self.skip(item)
            elif isinstance(item, Account):
                self.account = item.name
            elif isinstance(item, Part):
                try:
                    yield from self._read_part(item, now)
                except Unreadable as error:  # a packed database's rows are fetched outside `read_file`
                    raise DamagedFile(self.path, str(error)) from None
            elif prepared := self._prepare(item, now, file=self._file_of(item)):
                self._count(item.format, prepared.total)
                yield MessageBatch(prepared.messages, prepared.links, secrets=prepared.secrets)
        for name, part in self.previous_parts.items():
            if name not in self.parts and part.format == lcm.FORMAT:
                self.parts[name] = part
                if not self._skips_hiding_summaries:
                    self.parts[name] = replace(part, stamp="", turns=0, held=(), dropped=(*part.dropped, *part.held))
                    yield MessageBatch(dropped=_entry_keys(part.held))

    def skip(self, skip: Skip) -> None:
        self.skipped += 1
        self._skips_hiding_summaries += skip.may_hide_summary
        if len(self.skips) < MAX_SKIPS_LISTED:
            self.skips.append(skip)

    def left_out_anything(self) -> bool:
        """Return True if cleaning removed text, which shows that the format is a known one."""
        return bool(self.cleaner.cut or self.cleaner.automated)

    def no_messages_error(self) -> LumenError:
        """Return the error for a file without messages. Success would hide a change of format."""
        first = f" ({self.skips[0].position}: {self.skips[0].cause})" if self.skips else ""
        return LumenError(f"{self.path}: holds no messages that Lumen can read{first}")

    def _read_part(self, part: Part, now: datetime) -> Iterator[MessageBatch]:
        """Yield what is new in a part, unless its stamp shows that it has not changed."""
        name, stamp = content_hash(part.name), part.stamp and content_hash(RULES_VERSION, part.stamp)
        last = self.previous_parts.get(name) or SourcePart(self.source_id, self.name, name)
        cut, automated = self.cleaner.cut, self.cleaner.automated
        if not stamp or stamp != last.stamp or (last.automated and self.cleaner.reads_automated):
            skipped, hiding = self.skipped, self._skips_hiding_summaries
            batch, state = MessageBatch(), replace(last, messages=0, turns=0)
            for item in part.items:
                if isinstance(item, Skip):
                    self.skip(item)
                elif item.format == notes.FORMAT:
                    file = file_id(self.source_id, self.name, name)
                    state = _add_note(state, file, self._prepare(item, now, file=file), batch)
                elif prepared := self._prepare(item, now, last):
                    batch.extend(MessageBatch(prepared.messages, prepared.links, secrets=prepared.secrets))
                    batch.rewritten += prepared.messages if item.edited_in_place and last.turns else ()
                    state = replace(prepared.progress or state, format=item.format, messages=prepared.total)
            if part.tracked and state.format != notes.FORMAT:
                state = _compare_summaries(state, batch, is_complete=hiding == self._skips_hiding_summaries)
            # One with bad records is read again next time, so that they stay listed.
            last = replace(state, stamp=stamp if skipped == self.skipped else "")
            last = replace(last, cut=self.cleaner.cut - cut, automated=self.cleaner.automated - automated)
            yield batch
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
        """Blank the turns that are too long, so that the others keep their positions."""
        if all(len(turn.text) <= MESSAGE_CHARACTERS for turn in conversation.turns):
            return conversation
        turns = list(conversation.turns)
        for index, turn in enumerate(turns):
            if len(turn.text) > MESSAGE_CHARACTERS:
                position = f"conversation {self.conversations + 1}, message {index + 1}"
                self.skip(Skip(position, LONG_MESSAGE, may_hide_summary=turn.role == "summary"))
                turns[index] = replace(turn, text="", typed=None)
        return replace(conversation, turns=turns)

    def _count(self, format_name: str | None, messages: int) -> None:
        if messages:
            self.format = self.format or format_name
            self.conversations += 1
            self.messages += messages


def file_id(source_id: str, name: str, part: str = "") -> str:
    """Return the id by which a message's `files` name a file, or the note in one."""
    return content_hash("file", source_id, name, part)


def no_history_in(folder: Path, readers: Sequence[FileReader]) -> LumenError:
    """Return the error for a folder in which no file holds conversations."""
    causes = (f"{each.path.name}, {skip.position}: {skip.cause}" for each in readers for skip in each.skips)
    return LumenError(f"{folder}: no file in this folder holds conversations. {next(causes, KNOWN_FORMATS)}")


def _add_note(state: SourcePart, file: str, prepared: PreparedConversation | None, batch: MessageBatch) -> SourcePart:
    """Add the note to the batch. Whether it is new, edited or moved is decided when it is merged."""
    rows = prepared.messages if prepared else []
    note = next((row for row in rows if row.files), None)
    batch.extend(MessageBatch(rows, secrets=prepared.secrets if prepared else set()))
    last_key, was_absent = next(iter(_entry_keys(state.held)), None), bool(state.held) and state.held == state.dropped
    batch.notes.append(NoteFile(file, note, prepared.links if prepared else (), last_key, was_absent))
    held = (_part_entry(note),) if note else state.held
    return replace(state, format=notes.FORMAT, messages=int(note is not None), held=held, dropped=())


def _compare_summaries(state: SourcePart, batch: MessageBatch, is_complete: bool) -> SourcePart:
    """Compare the summaries with those of the last reading, and add the differences to the batch."""
    rows = [row for row in batch.messages if row.role == "summary"]
    held = {_part_entry(row): row for row in rows}
    same, seen, present = set(state.held), _entry_keys((*state.held, *state.dropped)), _entry_keys(tuple(held))
    batch.rewritten += [row for entry, row in held.items() if entry not in same and row.message_key in seen]
    missing, dropped = ([e for e in old if e.split()[0] not in present] for old in (state.held, state.dropped))
    if not is_complete:
        return replace(state, held=(*held, *missing), dropped=tuple(dropped))
    batch.dropped |= _entry_keys(tuple(missing))
    return replace(state, held=tuple(held), dropped=(*dropped, *missing))


def _part_entry(row: StoredMessage) -> str:
    return f"{row.message_key} {row.conversation_key} {content_hash(row.text, row.role)}"


def _entry_keys(entries: tuple[str, ...]) -> dict[str, str]:
    """Return the conversation key for each entry's message key."""
    return {message: conversation for message, conversation, _ in map(str.split, entries)}
