"""Find a pretrained model's files: on disk without touching the network, else by a download."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lumen_pipeline.errors import LumenError
from lumen_pipeline.progress import note

FILES = ("config.json", "tokenizer.json", "model.safetensors")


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


def has_files(folder: Path) -> bool:
    return all((folder / name).is_file() for name in FILES)


def model_folder(name: str) -> Path:
    """A folder with all of `FILES`. A download that was cut off goes on."""
    if (folder := folder_on_disk(name)) and has_files(folder):
        return folder
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download

    note(f"  Downloading {name}; later runs use the copy on disk")
    try:
        return [Path(hf_hub_download(name, each)) for each in FILES][-1].parent
    except Exception as error:  # noqa: BLE001 - the hub's client lets its HTTP library's own errors through
        cause = next(iter(str(error).splitlines()), type(error).__name__)
        raise LumenError(f"The model {name} could not be loaded: {cause}") from None


@contextmanager
def readable(name: str, folder: Path) -> Iterator[None]:
    try:
        yield
    except Exception:  # noqa: BLE001 - the readers are in Rust, and raise a bare Exception
        raise LumenError(f"{folder}: the model {name} is damaged: delete its files to download them again") from None
