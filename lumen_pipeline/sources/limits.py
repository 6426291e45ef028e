"""Limits on what is read. Each lies well above real exports, and bounds the time and memory that a file can take."""

MESSAGE_CHARACTERS = 1_000_000
RECORD_CHARACTERS = 64_000_000
ARCHIVE_DEPTH = 4
EXPANSION_RATIO = 500
EXPANSION_ALWAYS_ALLOWED = 128_000_000
PACKED_DATABASE_BYTES = 256_000_000

LONG_MESSAGE = f"it is longer than the limit of {MESSAGE_CHARACTERS:,} characters for a message"
LONG_RECORD = f"it is longer than the limit of {RECORD_CHARACTERS:,} characters for a record"
DEEP_ARCHIVE = f"archives are nested more than {ARCHIVE_DEPTH} deep, which is the limit; unpack the file first"
LARGE_EXPANSION = f"it unpacks to more than {EXPANSION_RATIO} times its size, which is the limit; unpack it first"
