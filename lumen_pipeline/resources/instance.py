"""The Dagster instance in a home's `dagster/` folder: open it, close killed runs, and prune old ones."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import dagster as dg
import yaml

from lumen_pipeline.core.progress import warn
from lumen_pipeline.errors import LumenError
from lumen_pipeline.maintenance.damage import damaged_dagster_files
from lumen_pipeline.store.atomic import write_text
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.layout import remove, remove_owned

INSTANCE_SETTINGS = Path(__file__).with_name("dagster.yaml")
WORKSPACE = Path(__file__).with_name("workspace.yaml")
# How the copy in a home begins, without and with the home's overrides.
OWN_HEADERS = (b"# The Dagster instance.", b"# Made from dagster.yaml in the home")
PART_OF_TAG = "lumen/part_of"  # on the run that workers do for another
# Every event still reaches the instance. Steps print their own progress.
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}

RUNS_KEPT_FOR = timedelta(days=30)
MAX_RUNS = 100
MAX_DELETED_AT_ONCE = 200  # so that the first run after a long time is not held up


def open_instance(home: Home) -> dg.DagsterInstance:
    """Open the home's instance for runs in this process. The UI's processes read the same folder."""
    # Two processes that create the instance's databases at once trip over each other's tables.
    with home.create().lock("dagster"), _explain_override_errors(home):
        _refuse_foreign_instance(home)
        _discard_damaged(home)
        settings = _with_overrides(home, INSTANCE_SETTINGS.read_text(encoding="utf-8"))
        write_text(home.dagster / INSTANCE_SETTINGS.name, settings)
        return dg.DagsterInstance.local_temp(str(home.dagster), overrides={"compute_logs": _no_capture()})


@contextmanager
def marked_running(home: Home, run_id: str) -> Iterator[None]:
    """Keep the run's id in a file, which stays behind only if the process dies. The caller holds the run lock."""
    write_text(_running_file(home), run_id)
    try:
        yield
    finally:
        _running_file(home).unlink(missing_ok=True)


def fail_killed_run(home: Home, instance: dg.DagsterInstance) -> None:
    """Mark the run of a killed process as failed. Dagster would count it as running, and start no other."""
    try:
        with home.lock("run").acquire(blocking=False):
            if _running_file(home).exists():
                run_id = _running_file(home).read_text(encoding="utf-8", errors="replace")
                workers = instance.get_runs(dg.RunsFilter(tags={PART_OF_TAG: run_id}))
                for run in (instance.get_run_by_id(run_id), *workers):
                    if run and not run.is_finished:
                        instance.report_run_failed(run, "Its process ended before the run did.")
                _running_file(home).unlink()
    except TimeoutError:
        return  # the lock's holder is alive, and has done this itself


def prune_instance(home: Home, instance: dg.DagsterInstance, now: datetime) -> None:
    """Delete old runs, which Dagster keeps for ever.

    The run that last built each asset or month stays, or the UI would show that as never built.
    """
    if Path(instance.root_directory).resolve() != home.dagster.resolve():
        return  # an instance outside the home may hold the runs of other projects
    since = (now - RUNS_KEPT_FOR).replace(tzinfo=UTC)
    records = instance.get_run_records()
    old = {
        record.dagster_run.run_id
        for rank, record in enumerate(records)
        if record.dagster_run.is_finished and (rank >= MAX_RUNS or record.create_timestamp < since)
    }
    for run_id in sorted(old and old - _latest_materializing_runs(instance))[:MAX_DELETED_AT_ONCE]:
        instance.delete_run(run_id)
        # Dagster empties the run's own database, but leaves the file and the run's output.
        for path in (*home.dagster.glob(f"history/runs/{run_id}.db*"), home.dagster / "storage" / run_id):
            remove(path)


def _refuse_foreign_instance(home: Home) -> None:
    """Raise if the folder holds someone else's instance, whose settings and runs Lumen would destroy."""
    path = home.dagster / INSTANCE_SETTINGS.name
    if path.is_file() and (content := path.read_bytes()) and not content.startswith(OWN_HEADERS):
        raise LumenError(f"{path} was not written by Lumen, which keeps its Dagster instance there: move it elsewhere")


def _discard_damaged(home: Home) -> None:
    """Delete damaged databases, for Dagster to create again. Runs and their events go together."""
    for path in damaged_dagster_files(home):
        folder = home.dagster / path.relative_to(home.dagster).parts[0]
        remove_owned(home, folder)
        lost = "Every schedule is back at its default" if folder.name == "schedules" else "The UI forgets past runs"
        warn(f"{path} was damaged, and is made again. {lost}.")


def _running_file(home: Home) -> Path:
    return home.dagster / "running"


def _with_overrides(home: Home, shipped: str) -> str:
    """Return the shipped settings, with each top-level section of the home's own `dagster.yaml` in its place."""
    path = _overrides_file(home)
    if not path.exists():
        return shipped
    try:
        own: Any = yaml.safe_load(path.read_bytes()) or {}
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise LumenError(f"{path}: not valid YAML{f' at line {mark.line + 1}' if mark else ''}") from None
    if not isinstance(own, dict):
        raise LumenError(f"{path}: expected sections such as `storage:`")
    if isinstance(own.get("storage"), dict) and "postgres" in own["storage"] and not find_spec("dagster_postgres"):
        raise LumenError(f'{path}: Postgres needs an extra: in a clone of Lumen, run `pip install ".[postgres]"`')
    return f"# Made from {path.name} in the home, which is the file to edit.\n" + yaml.safe_dump(
        yaml.safe_load(shipped) | own
    )


@contextmanager
def _explain_override_errors(home: Home) -> Iterator[None]:
    """Turn an error into a short one about the home's `dagster.yaml`. Dagster's own would print any password in it."""
    try:
        yield
    except Exception as error:
        if not _overrides_file(home).exists() or isinstance(error, LumenError):
            raise
        cause = f"Dagster cannot open its storage ({type(error).__name__}); is the database running?"
        if isinstance(error, ModuleNotFoundError):
            cause = f"the database's driver {error.name} is not installed: begin the URL with postgresql+psycopg2://"
        if isinstance(error, dg.DagsterInvalidConfigError) and error.errors:
            first = error.errors[0]
            key = ".".join(first.stack.levels) or "the top level"
            cause = f"Dagster rejects {key}: a key is unknown or missing, or names a variable that is not set"
        raise LumenError(f"{_overrides_file(home)}: {cause}") from None


def _overrides_file(home: Home) -> Path:
    return home.root / "dagster.yaml"


def _latest_materializing_runs(instance: dg.DagsterInstance) -> set[str]:
    run_ids = set()
    for key in instance.get_asset_keys():
        by_month = instance.get_latest_storage_id_by_partition(key, dg.DagsterEventType.ASSET_MATERIALIZATION)
        latest = dg.AssetRecordsFilter(key, storage_ids=list(by_month.values()) or None)
        run_ids |= {record.run_id for record in instance.fetch_materializations(latest, len(by_month) or 1).records}
    return run_ids


@cache
def _no_capture() -> dict[str, str]:
    """Return the `compute_logs` setting that leaves a run's output alone.

    Capturing it would put a pipe between the run and the terminal, which hides progress bars. Dagster exports no name
    for the log manager that captures nothing, but its ephemeral instance has one.
    """
    with dg.DagsterInstance.ephemeral() as instance:
        manager = type(instance.compute_log_manager)
    return {"module": manager.__module__, "class": manager.__name__}
