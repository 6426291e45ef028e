"""What is timed on a home: building it, one more night, and recall."""

import sqlite3
import statistics
import time
from contextlib import closing
from datetime import timedelta
from pathlib import Path

from benchmarks.speed.history import END, USER, conversations, write_history
from benchmarks.speed.processes import LUMEN, Finished, run
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.query import Memory
from lumen_pipeline.store.home import Home

NIGHT_MESSAGES = 50


def build(history: Path, home: Path) -> Finished:
    return run(LUMEN, "run", history, "--user", USER, "--home", home, "--json")


def sizes(home: Path) -> dict[str, object]:
    counts = ", ".join(f"(SELECT count(*) FROM {table}) AS {table}" for table in ("messages", "claims", "beliefs"))
    return dict(Memory(home).sql(f"SELECT {counts}")[0])


def add_night(home: Path) -> tuple[Finished, dict[str, int]]:
    """Also counts the model calls, and among them those for a text that none of the new messages has a part in."""
    history = write_history(home.with_name("night.jsonl"), conversations(NIGHT_MESSAGES, 1, 1, END + timedelta(days=1)))
    old = {row["message_key"] for row in Memory(home).sql("SELECT message_key FROM messages")}
    with closing(sqlite3.connect(ResultCache(Home(home).cache).path)) as cache:
        (last,) = cache.execute("SELECT max(rowid) FROM results").fetchone()
        night = build(history, home)
        calls = {key for (key,) in cache.execute("SELECT key FROM results WHERE rowid > ?", (last,))}
        for_new = {key for message, key in cache.execute("SELECT message_key, key FROM origins") if message not in old}
    return night, {"model_calls": len(calls), "model_calls_for_old_text": len(calls - for_new)}


def warm_recall(home: Path, questions: list[str]) -> float:
    memory, seconds = Memory(home), []
    memory.recall("What do I do for a living?")
    for question in questions:
        started = time.perf_counter()
        memory.recall(question, k=10)
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)
