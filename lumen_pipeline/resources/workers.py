"""Run the small models over each month on Celery workers that share the home.

Workers write no table. They fill the result cache, from which the run then builds every month, so whatever they leave
undone only costs the run time. Celery is imported inside the functions, since it comes with the `workers` extra.
"""

import os
import socket
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

import dagster as dg

import lumen_pipeline
from lumen_pipeline.claims.extraction import extract_claims
from lumen_pipeline.claims.tagging import find_voices
from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.progress import counting, note
from lumen_pipeline.core.text import counted
from lumen_pipeline.core.times import partition_of
from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.suite import Models
from lumen_pipeline.resources.instance import PART_OF_TAG, QUIET, open_instance
from lumen_pipeline.store.evidence import Evidence
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.worker_locks import (
    admits_workers,
    admitting_workers,
    locked_months,
    month_lock,
    wait_for_workers,
)
from lumen_pipeline.topics.embeddings import embed_summaries
from lumen_pipeline.topics.summaries import summarize

if TYPE_CHECKING:
    from celery import Celery

JOB_NAME = "months_on_workers"
PASSWORD_VARIABLE = "LUMEN_BROKER_PASSWORD"
PING_SECONDS = 5.0
POLL_SECONDS = 0.5
IDLE_SECONDS = 60.0  # how long a run waits while no month is being computed
SOCKET_SECONDS = 60
DAY_SECONDS = 24 * 3600


def require_broker(home: Home) -> str:
    """Return the broker's address, with the password from the environment. Raise if the extra or setting is missing."""
    if not all(map(find_spec, ("celery", "dagster_celery", "redis"))):
        raise LumenError('Workers need an extra: in a clone of Lumen, run `pip install ".[workers]"`')
    address = home.settings().workers.broker
    if address is None:
        example = 'broker = "redis://127.0.0.1:6379/0"'
        raise LumenError(f"{home.settings_file} names no broker for workers: add {example} under [workers]")
    parts = urlsplit(address)
    if parts.password is None and (password := os.environ.get(PASSWORD_VARIABLE)):
        login = f"{parts.username or ''}:{quote(password, safe='')}"
        return parts._replace(netloc=f"{login}@{parts.netloc.rpartition('@')[2]}").geturl()
    return address


def require_worker(home: Home) -> None:
    """Raise unless the broker can be reached and a worker of this home answers."""
    with _connect(home) as client:
        if not client.control.ping(timeout=PING_SECONDS, limit=1):
            raise LumenError(f"No worker answers for {home.root}: start some with `lumen worker`")


def precompute_months(
    home: Home, months: Collection[str], *, now: datetime, extract: bool, parent_run_id: str
) -> list[str]:
    """Have the workers fill the result cache for the months, and return warnings. Raise if no worker answers.

    Without `extract`, only the embeddings are computed. The caller holds the run lock, and has scanned the sources.
    """
    if not months:
        return []
    require_worker(home)
    note(f"  Handing {counted(len(months), 'month')} to the workers")
    arguments = {"root": str(home.root), "months": sorted(months), "now": now.isoformat(), "extract": extract}
    job = dg.build_reconstructable_job(
        __name__,
        months_job.__name__,
        reconstructable_kwargs=arguments,
        reconstructor_working_directory=str(Path(lumen_pipeline.__file__).parents[1]),
    )
    with _connect(home) as client, open_instance(home) as instance, admitting_workers(home, parent_run_id):
        execute = partial(dg.execute_job, job, instance, QUIET, {PART_OF_TAG: parent_run_id})
        result = _execute_until_idle(home, client, execute, len(months))
        left = len(months) - len(result.get_step_success_events())
        # An op's retry policy cannot see its process die, but a re-execution takes every step that did not succeed.
        # There is only one, so that a month which kills its worker does not kill them all.
        if left and _worker_answers(home):
            note(f"  Handing {counted(left, 'month')} to the workers again")
            options = dg.ReexecutionOptions.from_failure(result.run_id, instance)
            result = _execute_until_idle(home, client, partial(execute, reexecution_options=options), left)
            left -= len(result.get_step_success_events())
    wait_for_workers(home)
    warning = f"the workers left {counted(left, 'month')} to this process; see the job {JOB_NAME} in `lumen ui`"
    return [warning] if left else []


def serve(home: Home) -> None:
    """Compute months of one home, one at a time, until SIGTERM or Ctrl-C."""
    with _connect(home):  # or Celery would retry a wrong address for minutes
        pass

    from celery.signals import worker_ready
    from dagster_celery.app import app

    worker_ready.connect(lambda **_: note(f"Waiting for months of {home.root}. Press Ctrl-C to stop."), weak=False)
    app.conf.update(_celery_settings(home))
    app.Worker(
        hostname=f"lumen-{os.getpid()}@{socket.gethostname()}",
        queues=[app.conf.task_default_queue],
        # The child keeps the models loaded. If a month kills it, as by exhausting memory, Celery starts another.
        pool_cls="prefork",
        concurrency=1,
        loglevel="WARNING",
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()


def months_job(root: str, months: Sequence[str], now: str, extract: bool) -> dg.JobDefinition:
    """Return the job with a step for each month. Each worker calls this too, so its arguments are plain data."""
    from dagster_celery import celery_executor

    home = Home(Path(root))
    steps = [_month_op(home, month, datetime.fromisoformat(now), extract) for month in months]

    def executor_config(_: object) -> dict[str, Any]:
        settings = _celery_settings(home)
        return {"broker": settings["broker_url"], "backend": settings["result_backend"], "config_source": settings}

    # Configured by a function, the broker's address and its password stay out of what Dagster stores.
    @dg.job(name=JOB_NAME, executor_def=celery_executor.configured(executor_config, config_schema={}))
    def job() -> None:
        for step in steps:
            step()

    return job


def _month_op(home: Home, month: str, now: datetime, extract: bool) -> dg.OpDefinition:
    @dg.op(name=f"month_{month.replace('-', '_')}", out=dg.Out(dg.Nothing))
    def step(context: dg.OpExecutionContext) -> dg.Output[None]:
        with month_lock(home, month):
            if not admits_workers(home, context.run.tags[PART_OF_TAG]):
                raise dg.Failure("The run that asked for this month has ended.")
            note(f"Building {month}")
            try:
                return dg.Output(None, metadata={"model_calls": _compute_month(home, month, now, extract)})
            except Exception as error:  # noqa: BLE001 - its message may quote the user, and would reach the broker
                cause = type(error).__name__
        raise dg.Failure(f"{month} failed with {cause}. The run builds it itself, and reports any cause in full.")

    return step


def _compute_month(home: Home, month: str, now: datetime, extract: bool) -> int:
    """Call the stages that the monthly assets call, and drop their rows. Return how many results were computed."""
    settings, evidence = home.settings(), Evidence(home)
    models = Models(settings.models, ResultCache(home.cache))
    conversations = evidence.conversations(month, now)
    summaries = [row for row in summarize(conversations) if partition_of(row.said_at, now) == month]
    embed_summaries(summaries, models.embedder, conversations)
    if extract:
        wanted = {message.message_key for message in evidence.read(month, now)}
        extract_claims(conversations, wanted, models, settings.user)
        find_voices(conversations, wanted, models)
    return models.results.computed


def _execute_until_idle(
    home: Home, client: "Celery", execute: Callable[[], dg.JobExecutionResult], steps: int
) -> dg.JobExecutionResult:
    """Call `execute` in a thread, and revoke its open tasks on Ctrl-C or once no month has been computed for a while.

    The executor has no time limit: it would wait for ever on a task whose worker was killed, or that no worker takes.
    Redis's visibility timeout is no help, since it cannot tell a dead worker from a slow month.
    """
    from celery.signals import before_task_publish
    from celery.states import READY_STATES

    tasks: list[str] = []

    def remember(headers: dict[str, Any], **_: object) -> None:
        tasks.append(headers["id"])

    before_task_publish.connect(remember)
    with ThreadPoolExecutor(1) as pool, counting("Months on workers", steps) as advance:
        execution, finished, active_at = pool.submit(execute), 0, time.monotonic()
        try:
            while not wait([execution], POLL_SECONDS).done and time.monotonic() - active_at < IDLE_SECONDS:
                with suppress(*_broker_errors()):  # the executor meets the same error, and ends its run
                    ready = sum(client.backend.get_state(task) in READY_STATES for task in tasks.copy())
                    if ready > finished or locked_months(home):
                        active_at = time.monotonic()
                    advance(ready - finished)
                    finished = ready
        finally:
            while not execution.done():
                with suppress(*_broker_errors()):
                    for task in tasks.copy():
                        client.backend.mark_as_revoked(task)
                wait([execution], POLL_SECONDS)
            before_task_publish.disconnect(remember)
    return execution.result()


def _celery_settings(home: Home) -> dict[str, Any]:
    """Return the settings that the executor, the workers and the client must share."""
    address = require_broker(home)
    queue = f"lumen-{content_hash(str(home.root))}"  # homes can share a broker, and a worker hears only of its own
    return {
        "broker_url": address,
        "result_backend": address,
        "task_default_queue": queue,
        "control_exchange": queue,
        # With late acknowledgement a worker holds one month at a time, and reserves none that another could do.
        "task_acks_late": True,
        "worker_prefetch_multiplier": 1,
        # By default Redis would hand a slow month to a second worker after an hour.
        "broker_transport_options": {
            "visibility_timeout": DAY_SECONDS,
            "max_retries": 2,
            "socket_timeout": SOCKET_SECONDS,
        },
        "result_backend_transport_options": {"retry_policy": {"max_retries": 1}},
        "redis_socket_timeout": SOCKET_SECONDS,
        "broker_connection_retry_on_startup": True,
        "result_expires": DAY_SECONDS,
    }


@contextmanager
def _connect(home: Home) -> Iterator["Celery"]:
    """Yield a client of the broker, or raise an error that does not show the password."""
    settings = _celery_settings(home)

    from celery import Celery

    errors: tuple[type[Exception], ...] = (*_broker_errors(), ValueError)  # ValueError: a malformed address
    with Celery(config_source=settings, set_as_current=False) as client:
        try:
            with client.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
        except errors as error:
            host = urlsplit(settings["broker_url"]).netloc.rpartition("@")[2]
            raise LumenError(f"The broker at {host} cannot be used: {error}") from None
        yield client


def _worker_answers(home: Home) -> bool:
    with suppress(LumenError, *_broker_errors()):
        require_worker(home)
        return True
    return False


def _broker_errors() -> tuple[type[Exception], ...]:
    from kombu.exceptions import OperationalError
    from redis.exceptions import RedisError

    return OperationalError, RedisError
