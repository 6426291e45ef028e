"""Stream the records of JSON Lines, a JSON array or a run of pretty-printed objects.

This uses the standard decoder on a sliding window. Event parsers stop for good at one broken record or one half
of an emoji, and real exports have both.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import IO

from lumen_pipeline.sources import limits
from lumen_pipeline.sources.records import BadRecord, Skip

CHUNK_CHARACTERS = 1 << 20
BETWEEN_RECORDS = re.compile(r"[\s,\[\]\ufeff\x00\x1a\x1e]*")
OPENS_BLOCK = re.compile(r"\{[ \t]*\n([ \t]*)")
LINE_OR_ELEMENT = re.compile(r'\n|,[ \t]{0,8}(?=\{[ \t]{0,8}")')
LONGEST_LITERAL = len(r"\ud83d\ude00")
DECODER = json.JSONDecoder()


class _Window:
    """The unread text in memory, and the line that it starts on."""

    def __init__(self, stream: IO[str]) -> None:
        self._stream = stream
        self.text = ""
        self.at = 0
        self.line = 1
        self.array_line = 0

    def extend(self) -> bool:
        # Doubling keeps the retries on one huge record linear in its size.
        held = len(self.text) - self.at
        more = self._stream.read(max(CHUNK_CHARACTERS, min(held, limits.RECORD_CHARACTERS - held)))
        self.text, self.at = self.text[self.at :] + more, 0
        return bool(more)

    def move(self, to: int) -> None:
        self.line += self.text.count("\n", self.at, to)
        self.at = to

    def find_record(self) -> bool:
        while True:
            if gap := BETWEEN_RECORDS.match(self.text, self.at):
                self.move(gap.end())
                if "[" in gap[0].rpartition("\n")[2]:
                    self.array_line = self.line
            if self.at < len(self.text):
                return True
            if not self.extend():
                return False

    def decode(self) -> object:
        if self.text[self.at] not in '{"n':
            raise BadRecord("not valid JSON")  # the decoder's own error would count lines through the whole window
        while True:
            try:
                value, end = DECODER.raw_decode(self.text, self.at)
            except RecursionError:
                raise BadRecord("it is nested too deeply") from None
            except json.JSONDecodeError as error:
                cut_off = error.msg.startswith("Unterminated") or len(self.text) - error.pos <= LONGEST_LITERAL
                if cut_off and len(self.text) - self.at >= limits.RECORD_CHARACTERS:
                    raise BadRecord(limits.LONG_RECORD) from None
                if not (cut_off and self.extend()):
                    raise
            else:
                self.move(end)
                return value

    def drop_record(self) -> None:
        """Move to where the next record may start.

        That is the next line; past a pretty-printed record, the next object that is indented less deeply; and in an
        array on one line, the next object.
        """
        block = OPENS_BLOCK.match(self.text, self.at)
        boundary = re.compile(rf"\n(?=[ \t]{{0,{len(block[1]) - 1}}}\{{)" if block and block[1] else r"\n")
        if not block and self.array_line == self.line:
            boundary = LINE_OR_ELEMENT
        while not (found := boundary.search(self.text, self.at)):
            self.move(max(self.at, len(self.text) - 100))
            if not self.extend():
                self.move(len(self.text))
                return
        self.move(found.end())


def read_records(stream: IO[str], is_record: Callable[[object], bool]) -> Iterator[tuple[str, object] | Skip]:
    """Yield each record with its position.

    After a broken one, go on with the next that can be found. `is_record` tells it from the pieces of the broken one.
    """
    window, previous_line, on_line, broken_line = _Window(stream), 0, 0, 0
    while window.find_record():
        line, searching = window.line, window.line == broken_line
        number = on_line + 1 if line == previous_line else 1
        position = f"line {line}" + (f", record {number}" if number > 1 else "")
        record: tuple[str, object] | Skip
        try:
            value = window.decode()
        except (ValueError, BadRecord) as error:
            window.drop_record()
            if searching:
                continue
            record, broken_line = Skip(position, str(error) if isinstance(error, BadRecord) else "not valid JSON"), line
        else:
            if searching and not is_record(value):
                continue
            record, broken_line = (position, value), 0
        previous_line, on_line = line, number
        yield record
