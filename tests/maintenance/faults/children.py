"""Run `lumen` in a process of its own, and let something go wrong at one of its file operations."""

import gc
import multiprocessing
import os
import re
import resource
import signal
import sqlite3
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from dagster._core.storage.event_log import SqliteEventLogStorage
from dagster._core.storage.event_log.base import EventLogConnection

from lumen_pipeline.maintenance import lock
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.store import validation as validate
from tests.pipeline.running import lumen

CONTEXT = multiprocessing.get_context("forkserver")
CHANGES = {"os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.truncate", "shutil.rmtree", "shutil.copyfile"}
NETWORK = {"socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"}
WRITES = re.compile(r"\s*(CREATE|INSERT|UPDATE|DELETE|COMMIT)\b")
TIMEOUT_SECONDS = 600


@dataclass
class Result:
    code: int
    out: str = ""
    err: str = ""
    operations: list[str] = field(default_factory=list)
    connections: list[str] = field(default_factory=list)


def area_of(operation):
    """SQLite's writes far outnumber the others, so each kind is numbered apart."""
    return "dagster" if operation.endswith(".db") else "cache" if operation.endswith(".sqlite") else "files"


class Child:
    """`fault` is injected just before the operation `at`: an area, and a number in it. It is one of `_inject`.

    To be affordable, a child takes the real models' results from the `donor` cache, and saves them in its own. Unless
    it is `checked` it skips Great Expectations, which touches no file; unless `logged`, Dagster stores no events.
    """

    def __init__(self, home, *arguments, fault=None, at=None, donor=None, checked=False, logged=False):
        self._pipe, theirs = CONTEXT.Pipe()
        given = (theirs, home.root, [*arguments, "--home", home.root], fault, at, donor, checked, logged)
        self._process = CONTEXT.Process(target=_run_child, args=given, daemon=True)
        self._process.start()
        theirs.close()

    def paused(self):
        assert self._receive() == "paused"
        return self

    def waiting(self):
        assert self._receive() == "waiting"
        return self

    def resume(self):
        self._pipe.send(None)
        return self

    def ending(self):
        try:
            return self._receive()
        except EOFError:
            self._process.join()
            return Result(self._process.exitcode)
        finally:
            self._process.kill()
            self._process.join()

    def _receive(self):
        assert self._pipe.poll(TIMEOUT_SECONDS), "the child hangs"
        return self._pipe.recv()


def _run_child(pipe, root, arguments, fault, at, donor, checked, logged):
    gc.disable()
    if not checked:
        validate._broken = lambda *_: ()
    if not logged:
        SqliteEventLogStorage.store_event = lambda *_: None
        SqliteEventLogStorage.get_asset_records = lambda *_: []
        SqliteEventLogStorage.get_records_for_run = lambda *_, **__: EventLogConnection([], "", False)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    ending, counts = Result(0), Counter()

    def operation(kind, path, draft=None):
        if str(path).startswith(str(root)) and "/locks" not in str(path):
            name = re.sub(r"[0-9a-f-]{32,36}", "*", str(path)[len(str(root)) + 1 :])
            ending.operations.append(f"{kind} {name}")
            counts[area := area_of(ending.operations[-1])] += 1
            if (area, counts[area] - 1) == at:
                _inject(fault, pipe, draft)

    def audit(event, details):
        if event in NETWORK:
            ending.connections.append(event)
            raise OSError("this test is offline")
        if event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR):
            # A finished draft is opened once more, to be synced. Cut short, it is what a kill in mid-write leaves.
            is_draft = details[1] == "r+"
            operation("write" if is_draft else "open", details[0], details[0] if is_draft else None)
        elif event in CHANGES:
            target = details[event in ("os.rename", "shutil.copyfile")]
            if event not in ("os.mkdir", "os.remove") or Path(target).exists() == (event == "os.remove"):
                operation(event.rpartition(".")[2], target)

    def connect(path, *given, real=sqlite3.connect, **options):
        db = real(path, *given, **options)
        db.set_trace_callback(lambda sql: (verb := WRITES.match(sql)) and operation(verb[1], path))
        return db

    def note(text, real=lock.note):
        real(text)
        if text.startswith("Waiting"):
            pipe.send("waiting")

    lock.note = note
    sqlite3.connect = sqlite3.dbapi2.connect = connect
    if donor:
        _borrow_results(donor)
    sys.addaudithook(audit)
    command = lumen(*arguments)
    ending.code, ending.out, ending.err = command.code, command.out, command.err
    pipe.send(ending)


def _inject(fault, pipe, draft):
    if fault == "kill":
        if draft:
            os.truncate(draft, Path(draft).stat().st_size // 2)
        os.kill(os.getpid(), signal.SIGKILL)
    elif fault == "interrupt":
        os.kill(os.getpid(), signal.SIGINT)
    elif fault == "fill":  # from now on the kernel refuses every write past a file's first few bytes
        resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))
    elif fault == "pause":
        pipe.send("paused")
        pipe.recv()


def _borrow_results(donor):
    fetch, lender = ResultCache.fetch, ResultCache(donor)

    def borrowing(cache, model, items, origins, compute, label, **options):
        def lent(new):
            return fetch(lender, model, new, [()] * len(new), compute, label)

        return fetch(cache, model, items, origins, lent, label, **options)

    ResultCache.fetch = borrowing
