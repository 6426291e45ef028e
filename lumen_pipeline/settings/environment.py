"""The `ES_` variables of Epistemic Memory that have an equivalent. They count where `lumen.toml` is silent."""

from collections.abc import Callable, Mapping
from pathlib import Path

from pydantic import ValidationError

from lumen_pipeline.errors import LumenError
from lumen_pipeline.settings import Settings, SourceEntry

SOURCE = "ES_LCM_DB"
PAGES = "ES_SYNTHESIS_OUTPUT_DIR"
# Never list a setting that turns a provider on: what the environment holds is not consent.
EQUIVALENTS = {
    PAGES: ("pages", "folder"),
    "ES_SIMILARITY_THRESHOLD": ("topics", "tag_similarity"),
    "ES_CENTROID_UPDATE_WEIGHT": ("topics", "centroid_weight"),
    "ES_MERGE_THRESHOLD": ("topics", "merge_similarity"),
    "ES_MIN_DISCOVERY_BATCH": ("topics", "discovery_batch"),
}


def with_environment(settings: Settings, environment: Mapping[str, str], resolve: Callable[[str], Path]) -> Settings:
    """`resolve` finds a path that the settings give. A variable that is blank counts as unset."""
    for variable, (name, key) in EQUIVALENTS.items():
        section = getattr(settings, name)
        if (value := environment.get(variable, "").strip()) and key not in section.model_fields_set:
            if variable == PAGES:
                value = _path(variable, value)
            try:
                section = section.model_validate({**section.model_dump(exclude_unset=True), key: value})
            except ValidationError as error:
                raise LumenError(f"the environment variable {variable}: {error.errors()[0]['msg']}") from None
            settings = settings.model_copy(update={name: section})
    if value := environment.get(SOURCE, "").strip():
        source = _path(SOURCE, value)
        if Path(source) not in {resolve(entry.path).resolve() for entry in settings.sources}:
            settings = settings.model_copy(update={"sources": (*settings.sources, SourceEntry(path=source))})
    return settings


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
