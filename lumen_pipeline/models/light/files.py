"""Find a model's files on disk."""

import os
from pathlib import Path

from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.light.bert import FILES
from lumen_pipeline.progress import note


def folder_on_disk(name: str) -> Path | None:
    """The folder itself, or the hub's copy of the model. The network is not touched."""
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import try_to_load_from_cache

    try:
        weights = try_to_load_from_cache(name, FILES[-1])
    except ValueError:  # not a hub name
        return None
    return Path(weights).parent if isinstance(weights, str) else None


def download(name: str) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import snapshot_download

    note(f"  Downloading {name}; later calls use the copy on disk")
    try:
        return Path(snapshot_download(name, allow_patterns=list(FILES)))
    except Exception as error:  # noqa: BLE001 - the hub's client lets its HTTP library's own errors through
        cause = next(iter(str(error).splitlines()), type(error).__name__)
        raise LumenError(f"The model {name} could not be loaded: {cause}") from None
