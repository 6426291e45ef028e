"""What `lumen run` launches: nothing, one run, or a run for each wave of a large import."""

import gc
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from uuid import uuid4

from lumen_pipeline.cli.stages import Stage, find_stage
from lumen_pipeline.cli.warning import showing_warnings
from lumen_pipeline.core.progress import duration, expecting, note
from lumen_pipeline.core.rows.runs import Run
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.sources.observations import approval_notices
from lumen_pipeline.sql import script
from lumen_pipeline.steps.context import RunContext
from lumen_pipeline.steps.idle import inputs_fingerprint, is_up_to_date, mark_up_to_date
from lumen_pipeline.steps.import_batches import ImportBatch, plan_import
from lumen_pipeline.steps.llm import remember_choice
from lumen_pipeline.store.connection import fetch
from lumen_pipeline.store.runs import record_run

TRIGGER = "command line"
GUESSED_PACE = 17.0  # a wave's work in a second, on two cores. The first wave measures it
OBJECTS_BETWEEN_COLLECTIONS = 200_000


def bring_up_to_date(build: RunContext, only: str | None) -> str:
    """Return the id of the last run, which has succeeded. The caller holds the run lock."""
    stage, started = find_stage(only or "full"), time.monotonic()
    with _seldom_collecting():
        _start(build, stage)
        build.seconds["scan"] = time.monotonic() - started
        with showing_warnings(build):
            build.warnings += approval_notices(build.home)
            if stage != Stage():
                return _launch(build, only)
            given = inputs_fingerprint(build)
            if is_up_to_date(build, given):
                run_id = _record_idle_run(build)
            elif waves := plan_import(build):
                run_id = _launch_in_waves(build, waves, started)
            else:
                run_id = _launch(build)
            mark_up_to_date(build, given)
            return run_id


def _start(build: RunContext, stage: Stage) -> None:
    """Scan before Dagster is imported: a bad source or key fails at once, and the run's range of months is known."""
    try:
        build.llm.check()
        if stage.reads_sources:
            build.scan()
    except LumenError as error:
        # Dagster never sees this run, yet `lumen status` must show that cron is failing.
        record_run(build.home, Run(str(uuid4()), TRIGGER, build.now, utc_now(), "failed", str(error)))
        raise
    if build.backend:
        remember_choice(build.home, build.llm.settings)


def _launch(build: RunContext, only: str | None = None) -> str:
    from lumen_pipeline.cli.launch import launch

    return launch(build, only)


def _record_idle_run(build: RunContext) -> str:
    note("Nothing is new")
    build.warnings += build.scan().warnings
    (counts,) = fetch(build.home, script("select_counts")).to_pylist()
    sizes = {name: counts[name] for name in ("messages", "topics", "claims", "beliefs")}
    run = Run(str(uuid4()), TRIGGER, build.now, utc_now(), "succeeded", **sizes)
    record_run(build.home, run)
    return run.run_id


def _launch_in_waves(build: RunContext, waves: Sequence[ImportBatch], started: float) -> str:
    total, left = waves[-1].messages, sum(wave.work for wave in waves)
    pace, run_id = GUESSED_PACE, ""
    note(f"Importing {total:,} messages, the newest first. At a first guess, that takes {duration(left / pace)}")
    # Topics that were found in the first few messages must not decide those of all.
    build.discovery = "always"
    for number, wave in enumerate(waves, start=1):
        build.begin_wave(wave.since)
        note(f"Wave {number} of {len(waves)}: {'the newest' if wave.since else 'all'} {wave.messages:,} messages")
        begun = time.monotonic()
        with expecting(left / pace):
            run_id = _launch(build)
        published = f"Published {wave.messages:,} of {total:,} messages after {time.monotonic() - started:,.0f} s"
        build.seconds.setdefault("until_first_publishing", time.monotonic() - started)
        left -= wave.work
        # A wave that was nearly done before an interruption tells nothing of the pace.
        pace = max(wave.work / (time.monotonic() - begun), pace / 4)
        note(
            f"{published}. You can use them now; the rest takes about {duration(left / pace)}"
            if wave.since
            else published
        )
        if wave.since:  # the next wave repeats what is still true, but not what became of an edited page
            build.warnings[:] = build.page_warnings
    return run_id


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """A run makes millions of rows without cycles, and by default the collector would visit them again and again."""
    before = gc.get_threshold()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS, *before[1:])
    try:
        yield
    finally:
        gc.set_threshold(*before)
