"""Work that every run would repeat, done once for the session. None of it changes a result."""

import gc
import os
import pickle
import sys
from functools import lru_cache


def economise(patch):
    """Only what collection has imported is touched, so that a single light test stays light."""
    patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # or each child process compiles Lumen anew
    patch.setattr(os, "fsync", os.fstat)  # no test outlives a power cut; one checks where the syncs are made
    if validate := sys.modules.get("lumen_pipeline.store.validation"):
        patch.setattr(validate, "_broken", _once_for_equal_rows(validate._broken))
    if events := sys.modules.get("dagster._core.storage.event_log.sqlite.sqlite_event_log"):
        patch.setattr(events, "create_engine", _once_for_each_file(events.create_engine))
    gc.freeze()
    gc.set_threshold(50_000)


def _once_for_equal_rows(broken):
    """Great Expectations takes about 15 ms for a rule, and most runs check the same few rows."""
    known = {}

    def remembering(frame, rules):
        key = pickle.dumps(frame.to_dict("list")), repr(rules)
        if key not in known:
            known[key] = list(broken(frame, rules))
        return known[key]

    return remembering


def _once_for_each_file(create_engine):
    """For each event, Dagster makes an engine, compiles its SQL and waits for the disk. These keep no file open."""
    from sqlalchemy import event
    from sqlalchemy.pool import NullPool

    @lru_cache(maxsize=8)
    def engine_of(address):
        engine = create_engine(address, poolclass=NullPool, connect_args={"timeout": 60})
        event.listen(engine, "connect", lambda db, _: db.execute("PRAGMA synchronous = OFF"))
        return engine

    return lambda address, **_: engine_of(address)
