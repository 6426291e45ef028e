"""A GGUF model in this process, through llama-cpp-python."""

from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from lumen_pipeline.core.settings.llm import LocalSettings
from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.files import REVISIONS, DownloadError, announce_download
from lumen_pipeline.models.llm.backend import Reply
from lumen_pipeline.models.llm.calls import Call

EMBEDDING_TOKENS = 2048


class LocalModel:
    def __init__(self, settings: LocalSettings, root: Path) -> None:
        _require_extra()
        self._settings = settings
        self._path = root / Path(settings.model).expanduser()
        if not self._path.is_file() and not _is_hub_name(settings.model):
            raise LumenError(f"{self._path}: no such GGUF file")

    def complete(self, call: Call) -> Reply:
        model = self._model
        try:
            completion = model.create_chat_completion(
                [{"role": "system", "content": call.task.system}, {"role": "user", "content": call.text}],
                response_format={"type": "json_object", "schema": call.counted_schema},
                max_tokens=call.max_tokens,
                temperature=0,
            )
        except ValueError as error:
            return Reply("too_long" if "context" in str(error) else "rejected")
        except RuntimeError:
            return Reply("error")
        (choice,), usage = completion["choices"], completion["usage"]
        tokens = usage["prompt_tokens"], usage["completion_tokens"]
        finished = choice["finish_reason"] == "stop"
        return Reply("answered" if finished else "truncated", choice["message"]["content"] or "", *tokens)

    @cached_property
    def _model(self) -> Any:
        name = str(self._path) if self._path.is_file() else self._settings.model
        return _load(name, n_ctx=self._settings.context_tokens, n_gpu_layers=self._settings.gpu_layers)


def embed(name: str, texts: list[str]) -> list[Any]:
    """Return a vector for each text or, from a model that names no pooling, for each of its tokens."""
    return [_embedder(name).embed(text or " ") for text in texts]


@cache
def _embedder(name: str) -> Any:
    _require_extra()
    sizes = dict.fromkeys(("n_ctx", "n_batch", "n_ubatch"), EMBEDDING_TOKENS)
    return _load(name, embedding=True, n_gpu_layers=-1, **sizes)


def _require_extra() -> None:
    if find_spec("llama_cpp") is None:
        raise LumenError('a GGUF model needs llama-cpp-python: in a clone of Lumen, run `pip install ".[local]"`')


def _load(name: str, **options: object) -> Any:
    from llama_cpp import Llama

    path = Path(name).expanduser()
    if not path.is_file():
        if not _is_hub_name(name):
            raise LumenError(f"{path}: no such GGUF file")
        path = _download(name)
    try:
        return Llama(str(path), verbose=False, **options)
    except ValueError:
        raise LumenError(f"{path}: llama.cpp cannot load it: damaged, too new, or too large for the memory") from None


def _is_hub_name(name: str) -> bool:
    return name.count("/") >= 2 and name.endswith(".gguf") and not name.startswith(("/", "~", "."))


def _download(name: str) -> Path:
    """Return the path of a GGUF file from the hub. The network is not touched if it was downloaded before."""
    from httpx2 import HTTPError
    from huggingface_hub import hf_hub_download

    owner, project, file = name.split("/", 2)
    repository = f"{owner}/{project}"
    revision = REVISIONS.get(repository)
    try:
        try:
            return Path(hf_hub_download(repository, file, revision=revision, local_files_only=True))
        except OSError:
            announce_download(name)
            return Path(hf_hub_download(repository, file, revision=revision))
    except (OSError, ValueError, RuntimeError, HTTPError) as error:
        raise DownloadError.of(name, error) from None
