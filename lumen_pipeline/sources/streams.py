"""Bytes to text, and compressed bytes to plain ones, without seeking back or touching the disk."""

import codecs
import gzip
import io
import json
from dataclasses import dataclass
from typing import IO, Any, cast

import pyarrow as pa

from lumen_pipeline.sources import limits
from lumen_pipeline.sources.records import OverLimit

HEAD_BYTES = 1 << 16
GZIP, ZSTD = b"\x1f\x8b\x08", b"\x28\xb5\x2f\xfd"


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """Bytes that are not UTF-8 nearly always come from a Windows editor."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("lumen-cp1252", _as_windows_1252)


def encoding_of(head: bytes) -> tuple[str, str]:
    """The codec and its error handler."""
    encoding = json.detect_encoding(head[:4])
    return encoding, "lumen-cp1252" if encoding.startswith("utf-8") else "replace"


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
