"""What is timed on a home that is built: the short commands, recall, the hook, nights and corrections."""

import json
import shutil
import sqlite3
import statistics
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta
from functools import reduce
from pathlib import Path

from tomlkit import TOMLDocument

from benchmarks.speed.history import END, conversations, questions, write_history
from benchmarks.speed.processes import LUMEN, REPEATS, Finished, Usage, importing, median_seconds, run
from benchmarks.speed.rows import Row, compared, peak_and_silence
from lumen_pipeline.maintenance.hook_log import read_failures
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.query import Memory
from lumen_pipeline.store.home import Home

NIGHTS, NIGHT_MESSAGES = 3, 50
NIGHT_AT_MOST = 2  # times the same night on the usual home
CORRECTION_AT_MOST = 20  # times `import duckdb`


@dataclass(frozen=True, slots=True)
class Night:
    finished: Finished
    model_calls: int
    for_old_text: int
    """The calls for a text that none of the new messages has a part in."""


def measure_homes(scratch: Path, usual: Path, large: Path | None, peer_search: float | None) -> Iterator[Row]:
    """Time copies of the homes. `peer_search` is the seconds of mem0's search, if that was measured."""
    usual = _up_to_date_copy(usual, scratch / "usual")
    yield from _commands(usual)
    recall = _warm_recall(usual)
    yield compared("warm recall", recall, peer_search, 1) if peer_search else {"work": "warm recall", "seconds": recall}
    if large:
        large = _up_to_date_copy(large, scratch / "large")
        yield compared("warm recall, large", _warm_recall(large), recall, 3)
        yield from _nights(scratch, usual, large)
    yield _corrections(large or usual)


def sizes(home: Path) -> Row:
    counts = ", ".join(f"(SELECT count(*) FROM {table}) AS {table}" for table in ("messages", "claims", "beliefs"))
    return dict(Memory(home).sql(f"SELECT {counts}")[0])


def _up_to_date_copy(home: Path, copy: Path) -> Path:
    """Copy the home, and run it once untimed, since newer code or another day would add to the first night."""

    def keep_apart(document: TOMLDocument) -> None:
        document.pop("llm", None)
        document.setdefault("pages", {})["folder"] = "syntheses"  # it may name a folder outside the home

    shutil.copytree(home, copy)
    Home(copy).edit_settings(keep_apart)
    run(LUMEN, "run", "--home", copy)
    return copy


def _commands(home: Path) -> Iterator[Row]:
    scan = run(LUMEN, "run", "--home", home, "--json").report["seconds"]["scan"]
    idle = median_seconds(LUMEN, "run", "--home", home)
    yield compared("nothing new, less the scan", idle - scan, importing("dagster, duckdb"), 2) | {"scan": scan}
    duckdb, question = importing("duckdb"), questions()[0]
    yield compared("sql", median_seconds(LUMEN, "sql", "SELECT count(*) FROM beliefs", "--home", home), duckdb, 3)
    yield compared("status", median_seconds(LUMEN, "status", "--home", home), duckdb, 3)
    yield compared("--help", median_seconds(LUMEN, "--help"), duckdb, 3)
    cold = median_seconds(LUMEN, "recall", question, "--home", home)
    baseline = importing("sentence_transformers")
    yield compared("cold recall", cold, baseline, 1 / 3)
    yield from _hooks(home, question, baseline)


def _hooks(home: Path, question: str, baseline: float) -> Iterator[Row]:
    for name, fields in {"SessionStart": {}, "UserPromptSubmit": {"prompt": question}}.items():
        event = json.dumps({"hook_event_name": name, "session_id": "timed", "cwd": str(home), **fields})
        failures = read_failures(Home(home))
        seconds = median_seconds(LUMEN, "hook", "--home", home, "--timeout", "600", stdin=event)
        if (now := read_failures(Home(home))) != failures:  # it exits with 0 all the same
            raise SystemExit(f"lumen hook failed: {now}")
        yield compared(f"cold hook, {name}", seconds, baseline, 1 / 5)


def _warm_recall(home: Path) -> float:
    memory, seconds = Memory(home), []
    memory.recall("What do I do for a living?")
    for question in questions():
        started = time.perf_counter()
        memory.recall(question, k=10)
        seconds.append(time.perf_counter() - started)
    return round(statistics.median(seconds), 4)


def _nights(scratch: Path, usual: Path, large: Path) -> Iterator[Row]:
    """Give both homes the same nights, in turns, so that a change in the machine's load falls on both."""
    nights: dict[Path, list[Night]] = {usual: [], large: []}
    for number in range(1, NIGHTS + 1):
        said = conversations(NIGHT_MESSAGES, number, 1, END + timedelta(days=number))
        history = write_history(scratch / f"night-{number}.jsonl", said)
        for home, taken in nights.items():
            taken.append(_add_night(home, history))
    baseline, seconds = (_median(each).seconds for each in nights.values())
    yield {"work": "a night, usual", "seconds": round(baseline, 4)} | _describe(nights[usual])
    yield compared("a night, large", seconds, baseline, NIGHT_AT_MOST) | _describe(nights[large])


def _add_night(home: Path, history: Path) -> Night:
    old = {row["message_key"] for row in Memory(home).sql("SELECT message_key FROM messages")}
    with closing(sqlite3.connect(ResultCache(Home(home).cache).path)) as cache:
        (last,) = cache.execute("SELECT max(rowid) FROM results").fetchone()
        finished = run(LUMEN, "run", history, "--home", home, "--json")
        calls = {key for (key,) in cache.execute("SELECT key FROM results WHERE rowid > ?", (last,))}
        for_new = {key for message, key in cache.execute("SELECT message_key, key FROM origins") if message not in old}
    if finished.report["counts"]["messages"] != len(old) + NIGHT_MESSAGES:
        raise SystemExit(f"the {home.name} home held some of the night's messages already: give one that had no night")
    return Night(finished, len(calls), len(calls - for_new))


def _median(nights: list[Night]) -> Finished:
    return sorted((night.finished for night in nights), key=lambda each: each.seconds)[len(nights) // 2]


def _describe(nights: list[Night]) -> Row:
    return {
        "each": [round(night.finished.seconds, 1) for night in nights],
        "model_calls": [night.model_calls for night in nights],
        "model_calls_for_old_text": [night.for_old_text for night in nights],
        **peak_and_silence(reduce(Usage.followed_by, (night.finished.usage for night in nights))),
        "stages": _median(nights).report["seconds"],
    }


def _corrections(home: Path) -> Row:
    """Dispute one belief after another, the first untimed. Ids are hashes, so their order is as good as a draw."""
    active = Memory(home).sql("SELECT belief_id FROM beliefs WHERE state = 'active' ORDER BY belief_id")
    if len(active) <= REPEATS:
        raise SystemExit(f"the {home.name} home has too few active beliefs to time corrections")
    _, *seconds = (run(LUMEN, "dispute", row["belief_id"], "--home", home).seconds for row in active[: REPEATS + 1])
    row = compared(f"a correction, {home.name}", statistics.median(seconds), importing("duckdb"), CORRECTION_AT_MOST)
    return row | {"each": [round(each, 2) for each in seconds]} | sizes(home)
