"""The Celery application of a home, as the coordinator, the executor and the workers must all configure it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from celery import Celery
from dagster_celery.executor import CeleryExecutor
from dagster_celery.make_app import make_app
from kombu.exceptions import OperationalError
from redis.exceptions import RedisError

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.errors import LumenError
from lumen_pipeline.resources.workers import require_broker
from lumen_pipeline.store.home import Home

BROKER_ERRORS = (OperationalError, RedisError)
PING_SECONDS = 5.0
DAY_SECONDS = 24 * 3600


def queue_of(home: Home) -> str:
    """Many homes can share a broker, and a worker hears only of its own."""
    return f"lumen-{content_hash(str(home.root))}"


def executor_config(home: Home) -> dict[str, Any]:
    address = require_broker(home)
    options = {
        "task_default_queue": queue_of(home),
        "control_exchange": queue_of(home),
        # With late acknowledgement a worker holds one month at a time, and reserves none that another could do.
        "task_acks_late": True,
        "worker_prefetch_multiplier": 1,
        # Redis would hand a slow month out again after an hour. The month's lock tells slow from dead at once.
        "broker_transport_options": {"visibility_timeout": DAY_SECONDS, "max_retries": 2},
        "broker_connection_retry_on_startup": True,
        "result_expires": DAY_SECONDS,
    }
    return {"broker": address, "backend": address, "config_source": options}


@contextmanager
def connected(home: Home) -> Iterator[Celery]:
    config = executor_config(home)
    with make_app(CeleryExecutor.for_cli(**config).app_args()) as app:
        try:
            with app.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
        except (*BROKER_ERRORS, ValueError) as error:
            host = urlsplit(config["broker"]).netloc.rpartition("@")[2]
            raise LumenError(f"The broker at {host} cannot be used: {error}") from None
        yield app


def require_worker(home: Home) -> None:
    with connected(home) as app:
        if not app.control.ping(timeout=PING_SECONDS, limit=1):
            raise LumenError(f"No worker answers for {home.root}: start some with `lumen worker`")
