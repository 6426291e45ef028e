"""Months built by Celery workers that share the home. Its modules need the `workers` extra; this file does not."""

import os
from importlib.util import find_spec

from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.home import Home

PASSWORD = "LUMEN_BROKER_PASSWORD"


def require_broker(home: Home) -> str:
    """The broker's address, with the password from the environment. Raises if the extra or the setting is missing."""
    from urllib.parse import quote, urlsplit

    if not all(map(find_spec, ("celery", "dagster_celery", "redis"))):
        raise LumenError('Workers need an extra: in a clone of Lumen, run `pip install ".[workers]"`')
    address = home.settings().workers.broker
    if address is None:
        example = 'broker = "redis://127.0.0.1:6379/0"'
        raise LumenError(f"{home.settings_file} names no broker for workers: add {example} under [workers]")
    parts = urlsplit(address)
    if parts.password is None and (password := os.environ.get(PASSWORD)):
        login = f"{parts.username or ''}:{quote(password, safe='')}"
        return parts._replace(netloc=f"{login}@{parts.netloc.rpartition('@')[2]}").geturl()
    return address
