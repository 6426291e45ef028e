"""The `ES_` variables of Epistemic Memory that have an equivalent. They count where `lumen.toml` is silent."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from lumen_pipeline.core.settings import Settings
from lumen_pipeline.core.settings.sections import Section, SourceEntry
from lumen_pipeline.errors import LumenError

SOURCE = "ES_LCM_DB"
PAGES = "ES_SYNTHESIS_OUTPUT_DIR"
LLM_ADDRESS = "ES_LLM_BASE_URL"
# Never list a setting that turns a provider on: what the environment holds is not consent.
EQUIVALENTS: dict[str, tuple[str, ...]] = {
    PAGES: ("pages", "folder"),
    "ES_SIMILARITY_THRESHOLD": ("topics", "tag_similarity"),
    "ES_CENTROID_UPDATE_WEIGHT": ("topics", "centroid_weight"),
    "ES_MERGE_THRESHOLD": ("topics", "merge_similarity"),
    "ES_MIN_DISCOVERY_BATCH": ("topics", "discovery_batch"),
    LLM_ADDRESS: ("llm", "openai_compatible", "base_url"),
    "ES_LLM_MODEL": ("llm", "openai_compatible", "model"),
    "ES_LLM_TIMEOUT": ("llm", "openai_compatible", "timeout_seconds"),
}
# The value of `models.embedding` with which the user consents to the server that these two name.
FROM_ENVIRONMENT = "environment"
EMBEDDER = ("ES_EMBED_BASE_URL", "ES_EMBED_MODEL")

Part = TypeVar("Part", bound=Section)


def with_environment(settings: Settings, environment: Mapping[str, str], resolve: Callable[[str], Path]) -> Settings:
    """`resolve` finds a path that the settings give. A variable that is blank counts as unset."""
    for variable, path in EQUIVALENTS.items():
        if value := environment.get(variable, "").strip():
            settings = _filled(settings, path, variable, value)
    if settings.models.embedding == FROM_ENVIRONMENT:
        address, model = (environment.get(variable, "").strip() for variable in EMBEDDER)
        if not (address and model):
            raise LumenError(f'models.embedding = "{FROM_ENVIRONMENT}" needs the variables {" and ".join(EMBEDDER)}')
        models = settings.models.model_copy(update={"embedding": f"{_address(address)}#{model}"})
        settings = settings.model_copy(update={"models": models})
    if value := environment.get(SOURCE, "").strip():
        source = _path(SOURCE, value)
        if Path(source) not in {resolve(entry.path).resolve() for entry in settings.sources}:
            settings = settings.model_copy(update={"sources": (*settings.sources, SourceEntry(path=source))})
    return settings


def _filled(section: Part, path: Sequence[str], variable: str, value: str) -> Part:
    name, *rest = path
    if rest:
        return section.model_copy(update={name: _filled(getattr(section, name), rest, variable, value)})
    if name in section.model_fields_set:
        return section
    value = _path(variable, value) if variable == PAGES else _address(value) if variable == LLM_ADDRESS else value
    try:
        return section.model_validate({**section.model_dump(exclude_unset=True), name: value})
    except ValidationError as error:
        raise LumenError(f"the environment variable {variable}: {error.errors()[0]['msg']}") from None


def _address(value: str) -> str:
    """The old variables name a host and a port, with or without the rest."""
    address = value.rstrip("/") if "://" in value else f"http://{value.rstrip('/')}"
    return address if address.count("/") > 2 else f"{address}/v1"


def _path(variable: str, value: str) -> str:
    """A relative path starts at the working folder, as it does in a shell."""
    try:
        path = Path(value).expanduser().resolve()
        str(path).encode()
        if path.exists() and path.is_dir() != (variable == PAGES):
            wanted = "a folder" if variable == PAGES else "a database file"
            raise LumenError(f"the environment variable {variable}: {path} is not {wanted}")
    except (OSError, RuntimeError, ValueError):
        raise LumenError(f"the environment variable {variable}: {value!r} is not a usable path") from None
    return str(path)
