"""The LLMs of a home, for a run or for a single command."""

from pathlib import Path

from pydantic import ValidationError

from lumen_pipeline.core.settings.llm import BackendName, LlmSettings
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.llm.session import Llm
from lumen_pipeline.models.llm.usage import UsageLog
from lumen_pipeline.store.atomic import write_text
from lumen_pipeline.store.home import Home


def open_llm(home: Home, backend: BackendName | None = None, max_cost: float | None = None) -> Llm:
    """As the settings and the command line have it. Nothing is loaded or called until something is asked."""
    settings = home.settings().llm.overridden(backend, max_cost)
    return Llm(settings, ResultCache(home.cache), UsageLog(home.history), home.root)


def llm_for_run(home: Home, settings: LlmSettings, results: ResultCache) -> Llm:
    """`--llm` is consent for one run. A later run that names no back end calls none, but keeps what was paid for."""
    last = None if settings.is_chosen else _last_choice(home)
    return Llm(last or settings, results, UsageLog(home.history), home.root, may_call=last is None)


def remember_choice(home: Home, settings: LlmSettings) -> None:
    if settings.backend == "none":
        _choice_file(home).unlink(missing_ok=True)
    else:
        write_text(_choice_file(home), settings.model_dump_json(exclude_unset=True))


def _last_choice(home: Home) -> LlmSettings | None:
    try:
        return LlmSettings.model_validate_json(_choice_file(home).read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def _choice_file(home: Home) -> Path:
    return home.history / "llm.json"
