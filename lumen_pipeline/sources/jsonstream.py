"""Stream the records of JSON Lines, a JSON array or a run of pretty-printed objects.

This uses the standard decoder on a sliding window. Event parsers stop for good at one broken record or one half
of an emoji, and real exports have both.
"""

import codecs
import io
import json
import re
from collections.abc import Iterator
from typing import IO

from lumen_pipeline.sources.records import Skip

CHUNK_CHARACTERS = 1 << 20
BETWEEN_RECORDS = re.compile(r"[\s,\[\]\ufeff\x00\x1a\x1e]*")
OPENS_BLOCK = re.compile(r"\{[ \t]*\n([ \t]*)")
LONGEST_LITERAL = len(r"\ud83d\ude00")
DECODER = json.JSONDecoder()


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """Bytes that are not UTF-8 nearly always come from a Windows editor."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("lumen-cp1252", _as_windows_1252)


class _Window:
    """The unread text in memory, and the line that it starts on."""

    def __init__(self, stream: IO[str]) -> None:
        self._stream = stream
        self.text = ""
        self.at = 0
        self.line = 1

    def extend(self) -> bool:
        # Doubling keeps the retries on one huge record linear in its size.
        more = self._stream.read(max(CHUNK_CHARACTERS, len(self.text) - self.at))
        self.text, self.at = self.text[self.at :] + more, 0
        return bool(more)

    def move(self, to: int) -> None:
        self.line += self.text.count("\n", self.at, to)
        self.at = to

    def find_record(self) -> bool:
        while True:
            if gap := BETWEEN_RECORDS.match(self.text, self.at):
                self.move(gap.end())
            if self.at < len(self.text):
                return True
            if not self.extend():
                return False

    def decode(self) -> object:
        while True:
            try:
                value, end = DECODER.raw_decode(self.text, self.at)
            except json.JSONDecodeError as error:
                cut_off = error.msg.startswith("Unterminated") or len(self.text) - error.pos <= LONGEST_LITERAL
                if not (cut_off and self.extend()):
                    raise
            else:
                self.move(end)
                return value

    def drop_record(self) -> None:
        """Move to the next line, or past a pretty-printed record to the next object that is indented less deeply."""
        block = OPENS_BLOCK.match(self.text, self.at)
        boundary = re.compile(rf"\n(?=[ \t]{{0,{len(block[1]) - 1}}}\{{)" if block and block[1] else r"\n")
        while not (found := boundary.search(self.text, self.at)):
            self.move(max(self.at, len(self.text) - 100))
            if not self.extend():
                self.move(len(self.text))
                return
        self.move(found.end())


def read_records(binary: IO[bytes]) -> Iterator[tuple[str, object] | Skip]:
    """Yield each record with its position. After a broken one, go on with the next that can be found."""
    encoding = json.detect_encoding(binary.read(4))
    binary.seek(0)
    errors = "lumen-cp1252" if encoding.startswith("utf-8") else "replace"
    with io.TextIOWrapper(binary, encoding, errors) as stream:
        window, previous_line, on_line = _Window(stream), 0, 0
        while window.find_record():
            on_line = on_line + 1 if window.line == previous_line else 1
            previous_line = window.line
            position = f"line {window.line}" + (f", record {on_line}" if on_line > 1 else "")
            try:
                value = window.decode()
            except (ValueError, RecursionError):
                window.drop_record()
                yield Skip(position, "not valid JSON" + ("; the rest of the line is lost" if on_line > 1 else ""))
            else:
                yield position, value
