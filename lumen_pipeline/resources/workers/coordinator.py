"""Hand a run's stale months to the workers, and wait. Whatever they leave undone, the run then builds itself."""

from collections.abc import Collection, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from threading import Thread

from lumen_pipeline.core.progress import counting, note
from lumen_pipeline.core.text import counted
from lumen_pipeline.resources.instance import PART_OF_TAG, open_instance
from lumen_pipeline.resources.workers.broker import BROKER_ERRORS, connected, require_worker
from lumen_pipeline.resources.workers.job import run_months
from lumen_pipeline.resources.workers.watch import Watch
from lumen_pipeline.steps.context import RunContext
from lumen_pipeline.steps.one_month import for_workers
from lumen_pipeline.steps.shifts import end_shift, open_shift

TICK_SECONDS = 0.5


def spread_months(build: RunContext, assets: Collection[str], wanted: Collection[str]) -> tuple[int, list[str]]:
    """The caller holds the run lock and has scanned. Returns how many months the workers built, and warnings."""
    home, tables = build.home, for_workers(build, assets)

    def stale() -> list[str]:
        return sorted({month for table in tables for month in table.stale(build, wanted)}, reverse=True)

    if not (months := stale()):
        return 0, []
    require_worker(home)
    note(f"  Handing {counted(len(months), 'month')} to the workers")
    names = [table.name for table in tables]
    with connected(home) as app, open_shift(home, build.now.isoformat(), build.reconcile, names) as shift:
        watch = Watch(home, app, shift)
        with watch.listening():
            _supervise(build, months, watch)
    end_shift(home)
    left = stale()
    # Dagster records the run's own range by itself.
    for table in tables:
        caught_up = sorted(set(months).difference(left, wanted))
        build.rebuilt += [(table.name, month, table.count(build, month)) for month in caught_up]
    warning = (
        f"the workers left {counted(len(left), 'month')} to this process; see the job months_on_workers in `lumen ui`"
    )
    return len(months) - len(left), [warning] if left else []


def _supervise(build: RunContext, months: Sequence[str], watch: Watch) -> None:
    """The executor gets a thread, so that this one can watch its tasks, and hears Ctrl-C."""
    ended: Future[None] = Future()

    def execute() -> None:
        try:
            with open_instance(build.home) as instance:
                run_months(build.home, months, instance, {PART_OF_TAG: build.run_id or ""})
        except BaseException as error:  # noqa: BLE001 - raised again in the other thread
            ended.set_exception(error)
        else:
            ended.set_result(None)

    Thread(target=execute, daemon=True).start()
    try:
        with counting("Months on workers", len(months)) as advance:
            while not wait([ended], TICK_SECONDS).done:
                with suppress(*BROKER_ERRORS):  # the executor meets the same error, and ends its run
                    advance(watch.check())
    finally:
        while not ended.done():
            with suppress(*BROKER_ERRORS):
                watch.give_up()
            wait([ended], TICK_SECONDS)
    with suppress(*BROKER_ERRORS):
        ended.result()
