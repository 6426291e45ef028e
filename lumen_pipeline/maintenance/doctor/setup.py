"""Whether the settings name things that are there."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from lumen_pipeline.core.settings.llm import ROUTES
from lumen_pipeline.core.text import counted
from lumen_pipeline.errors import LumenError
from lumen_pipeline.maintenance.doctor.diagnosis import Diagnosis, ok, problem, warning
from lumen_pipeline.maintenance.doctor.patient import Patient
from lumen_pipeline.models.files import FILES, folder_on_disk, has_files, is_intact
from lumen_pipeline.models.llm.backend import backend_info
from lumen_pipeline.models.llm.session import open_backend
from lumen_pipeline.sources.registry import list_sources
from lumen_pipeline.steps.downloads import FIXED_MODELS


def sources(patient: Patient) -> Iterator[Diagnosis]:
    if not patient.settings.sources:
        yield warning("none is registered", "`lumen sources add PATH`")
    if any(path.parent == patient.home.evidence for path in patient.damaged_in(patient.home.evidence)):
        return  # the record of what was read may be what is damaged, which `evidence` reports
    for source in list_sources(patient.home):
        path = shlex.quote(str(source.path))
        if not source.path.exists():
            yield warning(f"{source.path} is gone; its messages stay", f"put it back, or `lumen sources remove {path}`")
        elif source.state == "missing" or not os.access(source.path, os.R_OK):
            yield problem(f"{source.path} cannot be read", f"chmod -R u+rX {path}")
        elif source.skipped:
            yield warning(f"{source.path}: {counted(source.skipped, 'record')} skipped", "`lumen status` says why")
        else:
            yield ok(f"{source.path} ({source.state})")


def models(patient: Patient) -> Iterator[Diagnosis]:
    for name in (patient.settings.models.embedding, *FIXED_MODELS):
        if name.startswith(("http://", "https://")):
            named = bool(name.partition("#")[2])
            yield (
                ok("embeddings come from a server")
                if named
                else problem("models.embedding names a server but no model", "write it as SERVER_URL#MODEL")
            )
        elif name.endswith(".gguf") and Path(name).expanduser().is_file():
            yield ok(f"{name} is on disk")
        elif name.startswith(("/", "~", ".")) and not Path(name).expanduser().exists():
            yield problem(f"{name} does not exist", "correct models.embedding")
        elif not (folder := folder_on_disk(name)) or (name in FIXED_MODELS and not has_files(folder)):
            yield warning(f"{name} is not on disk", "the next run that needs it downloads it, so be online for that")
        elif broken := [path for path in map(folder.joinpath, FILES) if path.exists() and not is_intact(path)]:
            yield problem(f"{broken[0]} is damaged", f"delete it and {broken[0].resolve()}, to download it again")
        else:
            yield ok(f"{name} is on disk")


def llm(patient: Patient) -> Iterator[Diagnosis]:
    settings = patient.settings.llm
    names = sorted({settings.backend_for(route) for route in ROUTES} - {"none"})
    for name in names:
        try:
            model = backend_info(name, settings).name
            open_backend(name, settings, patient.home.root)
            yield ok(f"{name} is set up for {model}; it was not called")
        except LumenError as error:
            yield problem(f"the {name} back end cannot start", str(error))
    if not names:
        yield ok("none is set")


def search(patient: Patient) -> Iterator[Diagnosis]:
    settings = patient.settings.search
    providers = {"searxng": settings.searxng, "tavily": settings.tavily, "firecrawl": settings.firecrawl}
    for name, provider in providers.items():
        variable = getattr(provider, "api_key_env", "")
        if provider.enabled and variable and not os.environ.get(variable):
            yield problem(f"{name} is on, but has no key", f"set {variable}, or turn search.{name}.enabled off")
        elif provider.enabled:
            yield ok(f"{name} is set up; it was not called")
    if not settings.is_on:
        yield ok("off")
