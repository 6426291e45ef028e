"""A worker: dagster-celery's task, run under the lock of its month."""

import os
import socket
from typing import Any

from celery import Task
from celery.exceptions import Ignore
from celery.signals import worker_ready
from dagster_celery.tasks import create_task

from lumen_pipeline.core.progress import note
from lumen_pipeline.resources.workers.broker import connected, queue_of
from lumen_pipeline.resources.workers.job import month_of_step
from lumen_pipeline.steps.shifts import current_shift, month_lock
from lumen_pipeline.store.home import Home

SHIFT_HEADER = "lumen_shift"
BUILDING, RETURNING = "BUILDING", "RETURNING"


def month_of_task(arguments: dict[str, Any]) -> str:
    (step,) = arguments["execute_step_args_packed"]["step_keys_to_execute"]
    return month_of_step(step)


class MonthTask(Task):  # type: ignore[misc]
    home: Home

    def __call__(self, **arguments: Any) -> Any:
        month = month_of_task(arguments)
        with month_lock(self.home, month):
            shift = current_shift(self.home)
            if shift is None or shift.token != self.request.get(SHIFT_HEADER):
                raise Ignore
            # The state is BUILDING only while the lock is held, so the two together tell that a worker has died.
            self.update_state(state=BUILDING)
            note(f"Building {month}")
            try:
                return self.run(**arguments)
            finally:
                self.update_state(state=RETURNING)


def serve(home: Home) -> None:
    """Until SIGTERM or Ctrl-C. The solo pool keeps the models loaded, and leaves no child behind if it is killed."""

    def announce(**_: object) -> None:
        note(f"Waiting for months of {home.root}. Press Ctrl-C to stop.")

    worker_ready.connect(announce)
    with connected(home) as app:
        create_task(app, base=MonthTask, home=home, shared=False)
        app.Worker(
            hostname=f"lumen-{os.getpid()}@{socket.gethostname()}",
            queues=[queue_of(home)],
            pool_cls="solo",
            concurrency=1,
            loglevel="WARNING",
            quiet=True,
            redirect_stdouts=False,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        ).start()
