"""Load a pretrained model: from disk without touching the network, else by a download that shows its progress."""

import os
from collections.abc import Callable
from typing import TypeVar

from lumen_pipeline.core.progress import note
from lumen_pipeline.models.files import DownloadError

Model = TypeVar("Model")


def load_pretrained(name: str, load: Callable[[bool], Model]) -> Model:
    """`load` takes the value for `local_files_only`."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        return load(True)
    except Exception:  # noqa: BLE001 - a download that was cut off can lack any file, and so fail in any way
        note(f"  Downloading {name}; later runs use the copy on disk")
    logging.enable_progress_bar()
    try:
        return load(False)
    except Exception as error:  # noqa: BLE001 - the hub's client lets its HTTP library's own errors through
        raise DownloadError.of(name, error) from None
