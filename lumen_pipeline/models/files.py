"""Find a pretrained model's files: on disk without touching the network, else by a download."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from lumen_pipeline.core.progress import note
from lumen_pipeline.errors import LumenError

Model = TypeVar("Model")

FILES = ("config.json", "tokenizer.json", "model.safetensors")
# The commit of each model that Lumen chooses itself. The adapters and thresholds fit these weights and no others.
# Results are cached by a model's name, so a commit with other weights needs other cache keys too.
REVISIONS = {
    "cross-encoder/ms-marco-MiniLM-L6-v2": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "cross-encoder/nli-deberta-v3-small": "fa2804872c3b4bd748f38c0185cc85775361e735",
    "google/flan-t5-base": "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "unsloth/Qwen3-4B-Instruct-2507-GGUF": "a06e946bb6b655725eafa393f4a9745d460374c9",
}


class DownloadError(LumenError):
    """A model is not on disk, and could not be fetched."""

    @classmethod
    def of(cls, name: str, error: Exception) -> "DownloadError":
        cause = next(iter(str(error).splitlines()), type(error).__name__)
        return cls(f"The model {name} could not be loaded: {cause}")


def folder_on_disk(name: str) -> Path | None:
    """Return the folder of that name, or the one with the hub's copy of the model. The network is not touched."""
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import try_to_load_from_cache

    try:
        weights = try_to_load_from_cache(name, FILES[-1], revision=REVISIONS.get(name))
    except ValueError:  # not a hub name
        return None
    return Path(weights).parent if isinstance(weights, str) else None


def has_files(folder: Path) -> bool:
    return all((folder / name).is_file() for name in FILES)


def is_downloaded(name: str) -> bool:
    folder = folder_on_disk(name)
    return folder is not None and has_files(folder)


def is_intact(path: Path) -> bool:
    """Return True if one of `FILES` parses, and is as long as its header says. No tensor is read."""
    from safetensors import SafetensorError, safe_open

    try:
        if path.suffix == ".json":
            return isinstance(json.loads(path.read_bytes()), dict)
        with safe_open(path, "numpy"):
            return True
    except (ValueError, SafetensorError):
        return False


def model_folder(name: str) -> Path:
    """Return a folder with all of `FILES`, downloading those that are missing."""
    if (folder := folder_on_disk(name)) and has_files(folder):
        return folder
    from huggingface_hub import hf_hub_download

    announce_download(name)
    try:
        return [Path(hf_hub_download(name, each, revision=REVISIONS.get(name))) for each in FILES][-1].parent
    except Exception as error:  # noqa: BLE001 - the hub's client lets its HTTP library's own errors through
        raise DownloadError.of(name, error) from None


def load_pretrained(name: str, load: Callable[[bool], Model]) -> Model:
    """Load a model with a library that downloads it itself. `load` takes the value for `local_files_only`."""
    quiet_transformers()
    try:
        return load(True)
    except Exception:  # noqa: BLE001 - a download that was cut off can lack any file, and so fail in any way
        folder = folder_on_disk(name)
        if folder and has_files(folder) and not all(is_intact(folder / each) for each in FILES):
            raise _damaged(name, folder) from None
    from transformers.utils import logging

    announce_download(name)
    logging.enable_progress_bar()
    try:
        return load(False)
    except Exception as error:  # noqa: BLE001 - the hub's client lets its HTTP library's own errors through
        raise DownloadError.of(name, error) from None


@contextmanager
def reporting_damage(name: str, folder: Path) -> Iterator[None]:
    """Turn any failure to read a model's files into an error that says what to do."""
    try:
        yield
    except Exception:  # noqa: BLE001 - the readers are in Rust, and raise a bare Exception
        raise _damaged(name, folder) from None


def announce_download(name: str) -> None:
    note(f"  Downloading {name}; later runs use the copy on disk")


def quiet_transformers() -> None:
    """Turn off the warnings and progress bars of transformers."""
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()


def _damaged(name: str, folder: Path) -> LumenError:
    return LumenError(f"{folder}: the model {name} is damaged: delete its files to download them again")
