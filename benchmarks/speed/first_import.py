"""A heavy user's first import: when it first says how long it will take, when it is of use, and when it is done."""

import re
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from benchmarks.speed.history import USER, conversations, write_history
from benchmarks.speed.homes import sizes
from benchmarks.speed.processes import LUMEN, Usage, started
from benchmarks.speed.rows import Row, peak_and_silence
from lumen_pipeline.store.atomic import write_text

ESTIMATE_OR_WAVE = re.compile(r"Importing|Published")


class ImportRecord(BaseModel):
    """What the starts so far add up to. It is saved at each line of progress, so a kill loses only seconds."""

    messages: int
    starts: int = 0
    usage: Usage = Usage()
    finished: bool = False


def measure_import(work: Path, messages: int, waves: int | None) -> Iterator[Row]:
    """Yield a row for the estimate, one for each wave, and the total. It stops the import after so many `waves`.

    An import that was stopped in this folder goes on.
    """
    history, home, saved = work / "heavy.jsonl", work / "heavy", work / "heavy-record.json"
    if saved.exists():
        record = ImportRecord.model_validate_json(saved.read_bytes())
        if record.messages != messages:
            raise SystemExit(f"{work} holds an import of {record.messages} messages, not of {messages}")
    else:
        write_history(history, conversations(messages, 2, long=True))
        record = ImportRecord(messages=messages)
    yield {"work": "first import", "messages": messages, "megabytes": round(history.stat().st_size / 1e6)}
    if not record.finished:
        yield from _import(history, home, record, saved, waves)
    total = {"finished": record.finished, "starts": record.starts, "seconds": round(record.usage.seconds)}
    yield {"work": "first import, in all", **total, **sizes(home), **peak_and_silence(record.usage)}


def _import(history: Path, home: Path, record: ImportRecord, saved: Path, waves: int | None) -> Iterator[Row]:
    earlier, published = record.usage, 0
    record.starts += 1

    def save(usage: Usage) -> None:
        record.usage = earlier.followed_by(usage)
        write_text(saved, record.model_dump_json())

    with started(LUMEN, "run", history, "--user", USER, "--home", home) as process:
        for line in process.lines():
            save(process.usage)
            if not ESTIMATE_OR_WAVE.match(line):
                continue
            row: Row = {"work": "first import", "seconds": round(record.usage.seconds), "said": line.strip()}
            if line.startswith("Published"):
                published += 1
                row |= sizes(home)
                if published == waves:
                    process.stop()
            yield row
        record.finished = process.wait()
        save(process.usage)
    if not record.finished and published != waves:
        raise SystemExit("the import failed")
