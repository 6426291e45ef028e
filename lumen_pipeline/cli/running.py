"""What commands launch: nothing, one run, or a run for each batch of a large import. Dagster is imported last."""

import gc
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING
from uuid import uuid4

from lumen_pipeline.core.progress import duration, expecting, note, warn
from lumen_pipeline.core.rows.runs import COMMAND_LINE, Run
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.maintenance.lock import run_lock
from lumen_pipeline.maintenance.scanning import scan_sources
from lumen_pipeline.sources.observations import approval_notices
from lumen_pipeline.sql import script
from lumen_pipeline.steps.context import RunContext
from lumen_pipeline.steps.idle import inputs_fingerprint, is_up_to_date, mark_up_to_date
from lumen_pipeline.steps.import_batches import ImportBatch, plan_import
from lumen_pipeline.steps.llm import remember_choice
from lumen_pipeline.steps.notices import flagged_notices, read_standing
from lumen_pipeline.store.connection import fetch
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.runs import record_run

if TYPE_CHECKING:
    from lumen_pipeline.cli.launch import Stage

GUESSED_PACE = 17.0  # a batch's work in a second, on two cores. The first batch measures it
OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


def bring_up_to_date(run: RunContext, stage: "Stage | None" = None) -> str:
    """Build everything or one stage, and return the id of the last run. The caller holds the run lock."""
    started = time.monotonic()
    with _seldom_collecting():
        _start(run, scan=stage is None or "sources" in stage.assets)
        run.seconds["scan"] = time.monotonic() - started
        with showing_warnings(run):
            run.warnings += approval_notices(run.home)
            if stage:
                return _launch(run, stage)
            given = inputs_fingerprint(run)
            if is_up_to_date(run, given):
                run_id = _record_idle_run(run)
            elif batches := plan_import(run):
                run_id = _launch_in_batches(run, batches, started)
            else:
                run_id = _launch(run)
            mark_up_to_date(run, given)
            return run_id


def refresh(home: Home, saved: str) -> None:
    """Show what a command has just saved. Topics are not discovered anew, so that nothing else moves."""
    with run_lock(home):
        run = RunContext(home, discovery="never")
        try:
            with showing_warnings(run, notices=False):
                scan_sources(run)
                _launch(run)
        except LumenError as error:
            raise LumenError(f"{saved} is saved, and shows after the next `lumen run` that succeeds: {error}") from None


@contextmanager
def showing_warnings(run: RunContext, *, notices: bool = True) -> Iterator[None]:
    """Print the run's warnings when the block ends, also if it fails: one of them may be the cause.

    Each is printed once, and a notice only if it is new. Only a terminal is given names, which a log must not hold.
    """
    before = read_standing(run.home)
    try:
        yield
    finally:
        after = read_standing(run.home)
        standing = (notice.without_names() for notice in flagged_notices(run.home, after))
        run.all_warnings = [*dict.fromkeys(run.warnings), *standing]
        said = (before if notices else after).warnings
        run.warnings[:] = [each for each in dict.fromkeys(run.warnings) if each not in said]
        for notice in flagged_notices(run.home, after, before) if notices else ():
            if sys.stderr.isatty() or not notice.names:
                run.warnings.append(notice.with_names())
            else:
                run.warnings.append(notice.without_names())
                run.warned_of.append(notice.names_only())
        for warning in run.warnings:
            warn(warning)


def _start(run: RunContext, *, scan: bool) -> None:
    """Scan before Dagster starts, so that a bad source or key fails at once and the run's range of months is known."""
    try:
        run.llm.check()
        if scan:
            scan_sources(run)
    except LumenError as error:
        # Dagster never sees this run, yet `lumen status` must show that cron is failing.
        record_run(run.home, Run(str(uuid4()), COMMAND_LINE, run.now, utc_now(), "failed", str(error)))
        raise
    if run.backend:
        remember_choice(run.home, run.llm.settings)


def _launch(run: RunContext, stage: "Stage | None" = None) -> str:
    from lumen_pipeline.cli.launch import STAGES, launch

    return launch(run, stage or STAGES["full"])


def _record_idle_run(run: RunContext) -> str:
    note("Nothing is new")
    run.warnings += scan_sources(run).warnings
    (counts,) = fetch(run.home, script("select_counts")).to_pylist()
    sizes = {name: counts[name] for name in ("messages", "topics", "claims", "beliefs")}
    record = Run(str(uuid4()), COMMAND_LINE, run.now, utc_now(), "succeeded", **sizes)
    record_run(run.home, record)
    return record.run_id


def _launch_in_batches(run: RunContext, batches: Sequence[ImportBatch], started: float) -> str:
    total, left = batches[-1].messages, sum(batch.work for batch in batches)
    pace, run_id = GUESSED_PACE, ""
    note(f"Importing {total:,} messages, the newest first. At a first guess, that takes {duration(left / pace)}")
    # Topics that were found in the first few messages must not decide those of all.
    run.discovery = "always"
    for number, batch in enumerate(batches, start=1):
        run.begin_batch(batch.since)
        note(f"Wave {number} of {len(batches)}: {'the newest' if batch.since else 'all'} {batch.messages:,} messages")
        begun = time.monotonic()
        with expecting(left / pace):
            run_id = _launch(run)
        published = f"Published {batch.messages:,} of {total:,} messages after {time.monotonic() - started:,.0f} s"
        run.seconds.setdefault("until_first_publishing", time.monotonic() - started)
        left -= batch.work
        # A batch that was nearly done before an interruption tells nothing of the pace.
        pace = max(batch.work / (time.monotonic() - begun), pace / 4)
        if batch.since:
            published += f". You can use them now; the rest takes about {duration(left / pace)}"
            # The next batch repeats what is still true, but not what became of an edited page.
            run.warnings[:] = run.page_warnings
        note(published)
    return run_id


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """Raise the collector's threshold. A run makes millions of rows without cycles, which it would keep visiting."""
    before = gc.get_threshold()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS, *before[1:])
    try:
        yield
    finally:
        gc.set_threshold(*before)
