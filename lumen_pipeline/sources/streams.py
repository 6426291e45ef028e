"""Bytes to text, and compressed bytes to plain ones, without seeking back or touching the disk."""

import codecs
import gzip
import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any, cast

import chardet
import pyarrow as pa

from lumen_pipeline.sources import limits
from lumen_pipeline.sources.records import OverLimit

HEAD_BYTES = 1 << 16
GZIP, ZSTD = b"\x1f\x8b\x08", b"\x28\xb5\x2f\xfd"
UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
ENCODINGS = [*UNICODE, *(f"cp{number}" for number in range(1250, 1258))]


def as_utf8(file: io.BufferedReader) -> io.BufferedReader:
    """The file's text in UTF-8, a block at a time. Plain ASCII says nothing of its encoding, and passes as it is."""

    def blocks() -> Iterator[bytes]:
        while (block := file.read(HEAD_BYTES)) and block.isascii() and b"\0" not in block[:2]:
            yield block
        if not (block := block + file.read(HEAD_BYTES)):
            return
        encoding = chardet.detect(block, include_encodings=ENCODINGS, compat_names=False)["encoding"]
        decoder = codecs.getincrementaldecoder("utf-8" if encoding in (None, "ascii") else encoding)("replace")
        while block:
            yield decoder.decode(block).encode()
            block = file.read(HEAD_BYTES)
        yield decoder.decode(b"", final=True).encode()

    return io.BufferedReader(_Blocks(blocks()), HEAD_BYTES)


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
