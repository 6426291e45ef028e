"""Watch the tasks of a shift. dagster-celery alone would wait for ever on one whose worker has died."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from celery import Celery, states
from celery.signals import before_task_publish
from dagster_celery.config import TASK_EXECUTE_PLAN_NAME

from lumen_pipeline.core.progress import note
from lumen_pipeline.resources.workers.broker import queue_of
from lumen_pipeline.resources.workers.worker import BUILDING, SHIFT_HEADER, month_of_task
from lumen_pipeline.steps.shifts import Shift, month_lock
from lumen_pipeline.store.home import Home

PATIENCE_SECONDS = 60.0  # with months waiting and none being built
ATTEMPTS = 2  # a month that kills its worker, as by exhausting memory, must not kill them all


@dataclass
class _Task:
    id: str
    arguments: dict[str, Any]
    attempts: int = 1


@dataclass
class Watch:
    home: Home
    app: Celery
    shift: Shift
    _tasks: dict[str, _Task] = field(default_factory=dict)
    _ended: set[str] = field(default_factory=set)
    _active_at: float = field(default_factory=time.monotonic)

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Note each task that the executor sends, and mark it with the shift."""

        def sending(body: tuple[Any, dict[str, Any], Any], headers: dict[str, Any], **_: object) -> None:
            headers[SHIFT_HEADER] = self.shift.token
            self._tasks.setdefault(month_of_task(body[1]), _Task(headers["id"], body[1]))

        before_task_publish.connect(sending, sender=TASK_EXECUTE_PLAN_NAME)
        try:
            yield
        finally:
            before_task_publish.disconnect(sending, sender=TASK_EXECUTE_PLAN_NAME)

    def check(self) -> int:
        """Send lost months again, and give up on all if no worker is left. Returns how many have just ended."""
        before = len(self._ended)
        for month, task in self._open():
            state = self.app.backend.get_state(task.id)
            if state in states.READY_STATES:
                self._ended.add(month)
            elif state != BUILDING:
                continue
            elif self._is_lost(month, task):
                self._send_again(month, task)
            self._active_at = time.monotonic()
        if time.monotonic() - self._active_at > PATIENCE_SECONDS:
            self.give_up()
        return len(self._ended) - before

    def give_up(self) -> None:
        """Let the executor stop waiting."""
        for _, task in self._open():
            self.app.backend.mark_as_revoked(task.id)

    def _open(self) -> list[tuple[str, _Task]]:
        return [(month, task) for month, task in self._tasks.copy().items() if month not in self._ended]

    def _is_lost(self, month: str, task: _Task) -> bool:
        try:
            with month_lock(self.home, month).acquire(blocking=False):
                return bool(self.app.backend.get_state(task.id) == BUILDING)
        except TimeoutError:
            return False

    def _send_again(self, month: str, task: _Task) -> None:
        if task.attempts == ATTEMPTS:
            note(f"  {month} has lost {ATTEMPTS} workers, and goes to no other")
            self.app.backend.mark_as_revoked(task.id)
            return
        note(f"  The worker on {month} has died; the month goes to another")
        task.attempts += 1
        self.app.backend.store_result(task.id, None, states.PENDING)
        self.app.send_task(TASK_EXECUTE_PLAN_NAME, kwargs=task.arguments, task_id=task.id, queue=queue_of(self.home))
