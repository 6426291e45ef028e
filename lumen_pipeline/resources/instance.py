"""The Dagster instance that lives in a home."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg

from lumen_pipeline.core.progress import warn
from lumen_pipeline.errors import LumenError
from lumen_pipeline.resources.overrides import blaming_overrides, with_overrides
from lumen_pipeline.store.atomic import write_text
from lumen_pipeline.store.damage import damaged_dagster_files
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.layout import remove_owned

INSTANCE_SETTINGS = Path(__file__).with_name("dagster.yaml")
WORKSPACE = Path(__file__).with_name("workspace.yaml")
# How the copy in a home begins, without and with the home's overrides.
OWN_HEADERS = (b"# The Dagster instance.", b"# Made from dagster.yaml in the home")
PART_OF_TAG = "lumen/part_of"  # on the run that workers do for another

# Capturing a run's output would put a pipe between it and the terminal, and so hide progress bars.
UNCAPTURED = {
    "compute_logs": {"module": "dagster._core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"}
}


def open_instance(home: Home) -> dg.DagsterInstance:
    """The instance for runs in this process. The UI's processes read the same folder."""
    # Two processes that create the instance's databases at once trip over each other's tables.
    with home.create().lock("dagster"), blaming_overrides(home):
        _refuse_foreign_instance(home)
        _discard_damaged(home)
        settings = with_overrides(home, INSTANCE_SETTINGS.read_text(encoding="utf-8"))
        write_text(home.dagster / INSTANCE_SETTINGS.name, settings)
        return dg.DagsterInstance.local_temp(str(home.dagster), overrides=UNCAPTURED)


def _refuse_foreign_instance(home: Home) -> None:
    """Lumen would overwrite its settings and prune its runs."""
    path = home.dagster / INSTANCE_SETTINGS.name
    if path.is_file() and (content := path.read_bytes()) and not content.startswith(OWN_HEADERS):
        raise LumenError(f"{path} was not written by Lumen, which keeps its Dagster instance there: move it elsewhere")


def _discard_damaged(home: Home) -> None:
    """Runs and their events point at each other, so they go together."""
    for path in damaged_dagster_files(home):
        folder = home.dagster / path.relative_to(home.dagster).parts[0]
        remove_owned(home, folder)
        lost = "Every schedule is back at its default" if folder.name == "schedules" else "The UI forgets past runs"
        warn(f"{path} was damaged, and is made again. {lost}.")


@contextmanager
def marked_running(home: Home, run_id: str) -> Iterator[None]:
    """Leave a mark that only the death of the process can strand. Hold the run lock while it is there."""
    write_text(_mark(home), run_id)
    try:
        yield
    finally:
        _mark(home).unlink(missing_ok=True)


def fail_killed_run(home: Home, instance: dg.DagsterInstance) -> None:
    """Close a run whose process was killed. Dagster would count it as running, and start no other."""
    try:
        with home.lock("run").acquire(blocking=False):
            if _mark(home).exists():
                run_id = _mark(home).read_text(encoding="utf-8", errors="replace")
                workers = instance.get_runs(dg.RunsFilter(tags={PART_OF_TAG: run_id}))
                for run in (instance.get_run_by_id(run_id), *workers):
                    if run and not run.is_finished:
                        instance.report_run_failed(run, "Its process ended before the run did.")
                _mark(home).unlink()
    except TimeoutError:
        return  # the lock's holder is alive, and has done this itself


def _mark(home: Home) -> Path:
    return home.dagster / "running"
