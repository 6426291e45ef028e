"""Bytes to text, and compressed bytes to plain ones, without seeking back or touching the disk."""

import codecs
import gzip
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any, cast

import charset_normalizer
import pyarrow as pa

from lumen_pipeline.sources import limits
from lumen_pipeline.sources.records import OverLimit

HEAD_BYTES = 1 << 16
SAMPLE_BYTES = 1 << 13
GZIP, ZSTD = b"\x1f\x8b\x08", b"\x28\xb5\x2f\xfd"
# Without a byte order mark, UTF-16 and UTF-32 show by the NULs of their first character.
NOT_PLAIN_ASCII = re.compile(rb"\A(?:[^\0]\0|\0{1,3}[^\0])|[\x80-\xff]")
UNMARKED = ["utf_16_le", "utf_16_be", "utf_32_le", "utf_32_be"]
ENCODINGS = ["utf_8", "utf_16", "utf_32", *UNMARKED, *(f"cp{number}" for number in range(1250, 1257))]
# A few accents fit many encodings, so the common ones get a lead over the library's score.
LEAD = {"utf_32": 9.0, "utf_16": 9.0, "utf_8": 1.0, "cp1252": 0.15} | dict.fromkeys(UNMARKED, -1.0)
# No character of UTF-8 or UTF-16 begins so.
WITHIN_A_CHARACTER = re.compile(rb"[\x80-\xbf]|.?[\xdc-\xdf]", re.DOTALL)


def encoding_of(sample: bytes) -> str:
    """The codec in which charset-normalizer reads the bytes best."""
    matches = charset_normalizer.from_bytes(sample, threshold=100, cp_isolation=ENCODINGS, preemptive_behaviour=False)
    scores = {name: match.chaos - LEAD.get(name, 0) for match in matches for name in match.could_be_from_charset}
    return min(scores, key=scores.__getitem__, default="utf_8")


def as_utf8(file: io.BufferedReader) -> io.BufferedReader:
    """The file's text in UTF-8, a block at a time. ASCII passes as it is, and the bytes after it set the codec."""

    def blocks() -> Iterator[bytes]:
        while (block := file.read(HEAD_BYTES)) and not NOT_PLAIN_ASCII.search(block):
            yield block
        block += file.read(SAMPLE_BYTES)
        decoder = codecs.getincrementaldecoder(encoding_of(_sample(block)))("replace")
        while block:
            yield decoder.decode(block).encode()
            block = file.read(HEAD_BYTES)
        yield decoder.decode(b"", final=True).encode()

    return io.BufferedReader(_Blocks(blocks()), HEAD_BYTES)


def _sample(block: bytes) -> bytes:
    """The bytes around the first that is not ASCII, cut between characters: a file in use may end within one."""
    first = found.start() if (found := NOT_PLAIN_ASCII.search(block)) else 0
    # Four bytes hold whole code units in UTF-16 and UTF-32 too.
    start, stop = max(0, first - SAMPLE_BYTES // 16) // 4 * 4, first + SAMPLE_BYTES
    if len(block) < stop and (block[-1:].isascii() or b"\n" not in block[first:]):
        return block[start:]
    ends = range(min(stop, len(block) - 2) // 4 * 4, first, -4)
    return block[start : next((end for end in ends if not WITHIN_A_CHARACTER.match(block, end)), stop)]


class _Blocks(io.RawIOBase):
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._rest = filter(None, blocks), b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        waiting = self._rest or next(self._blocks, b"")
        data, self._rest = waiting[: len(buffer)], waiting[len(buffer) :]
        buffer[: len(data)] = data
        return len(data)


@dataclass(slots=True)
class Allowance:
    """How many more bytes the archives in one file may unpack to."""

    left: int

    @classmethod
    def for_size(cls, size: int) -> "Allowance":
        return cls(max(limits.EXPANSION_ALWAYS_ALLOWED, size * limits.EXPANSION_RATIO))

    def spend(self, size: int) -> None:
        self.left -= size
        if self.left < 0:
            raise OverLimit(limits.LARGE_EXPANSION)


class _Metered(io.RawIOBase):
    def __init__(self, stream: IO[bytes], allowance: Allowance) -> None:
        self._stream, self._allowance = stream, allowance

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        self._allowance.spend(len(data))
        buffer[: len(data)] = data
        return len(data)


def peekable(stream: IO[bytes]) -> io.BufferedReader:
    return io.BufferedReader(cast(io.RawIOBase, stream), HEAD_BYTES)


def decompressed(stream: io.BufferedReader, allowance: Allowance) -> io.BufferedReader:
    plain: object
    if stream.peek().startswith(GZIP):
        plain = gzip.GzipFile(fileobj=stream)
    else:
        plain = pa.CompressedInputStream(stream, "zstd")
    return io.BufferedReader(_Metered(cast(IO[bytes], plain), allowance), HEAD_BYTES)
