"""What a check finds."""

import os
import shlex
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Literal

from lumen_pipeline.beliefs.frames import load_frames
from lumen_pipeline.core.settings import Settings
from lumen_pipeline.core.settings.llm import ROUTES
from lumen_pipeline.core.text import counted
from lumen_pipeline.errors import LumenError
from lumen_pipeline.maintenance.damage import damaged_dagster_files, damaged_files, file_stats, read_last_check
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.files import FILES, folder_on_disk, has_files, is_intact
from lumen_pipeline.models.llm.backend import backend_info
from lumen_pipeline.models.llm.session import open_backend
from lumen_pipeline.sources.registry import list_sources
from lumen_pipeline.steps.downloads import FIXED_MODELS
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.journal import Journal
from lumen_pipeline.store.layout import DAMAGED, DURABLE, RESTORED
from lumen_pipeline.store.runs import days_overdue, last_run, read_runs
from lumen_pipeline.store.tables import MANIFEST, read_manifest
from lumen_pipeline.store.tombstones import Tombstones

Level = Literal["ok", "warning", "problem"]


@dataclass(frozen=True, slots=True)
class Diagnosis:
    level: Level
    detail: str
    cure: str | None = None


def ok(detail: str) -> Diagnosis:
    return Diagnosis("ok", detail)


def warning(detail: str, cure: str) -> Diagnosis:
    """Worth knowing, though runs succeed and the store can be trusted."""
    return Diagnosis("warning", detail, cure)


def problem(detail: str, cure: str) -> Diagnosis:
    return Diagnosis("problem", detail, cure)


@dataclass
class DiagnosticContext:
    home: Home
    now: datetime
    deep: bool = False
    """Also read the files that have not changed since a run found them sound."""

    @cached_property
    def settings(self) -> Settings:
        self.home.check_format()
        return self.home.settings()

    def has_changed(self, path: Path) -> bool:
        name = path.relative_to(self.home.root).as_posix()
        return self._stamps.get(name) != self._trusted.get(name)

    def damaged_in(self, place: Path) -> list[Path]:
        return [path for path in self._damaged if path.is_relative_to(place)]

    @cached_property
    def _stamps(self) -> dict[str, list[int]]:
        return file_stats(self.home)

    @cached_property
    def _trusted(self) -> dict[str, list[int]]:
        return {} if self.deep else read_last_check(self.home, self.now).files

    @cached_property
    def _damaged(self) -> list[Path]:
        return damaged_files(self.home, self._stamps, self._trusted)


LEAST_ROOM = 50 << 20


def permissions(patient: DiagnosticContext) -> Iterator[Diagnosis]:
    home = patient.home
    root = shlex.quote(str(home.root))
    tops = [*(home.root / name for name in (*DURABLE, "locks")), home.parquet, home.dagster, home.database]
    paths = [home.root, *(path for top in tops if top.exists() for path in (top, *top.rglob("*")))]
    if barred := [path for path in paths if not _may_use(path) and path.exists()]:
        more = f", nor {counted(len(barred) - 1, 'other')}" if barred[1:] else ""
        yield problem(f"you may not use {barred[0]}{more}", f"chown -R $USER {root} && chmod -R u+rwX {root}")
    elif os.name == "posix" and home.root.stat().st_mode & 0o077:
        yield problem("other users can open the home", f"chmod 700 {root}")
    else:
        yield ok("only you can open the home")


def disk(patient: DiagnosticContext) -> Iterator[Diagnosis]:
    """A run writes the next store beside the last."""
    home = patient.home
    needed = LEAST_ROOM + (2 * home.database.stat().st_size if home.database.exists() else 0)
    free = shutil.disk_usage(home.root).free
    if free < needed:
        yield problem(f"{_size(free)} free, and a run needs about {_size(needed)}", "free some space, or move the home")
    else:
        yield ok(f"{_size(free)} free")


def pages(patient: DiagnosticContext) -> Iterator[Diagnosis]:
    folder = patient.home.resolve(patient.settings.pages.folder)
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not (nearest.is_dir() and _may_use(nearest)):
        yield problem(f"pages cannot be written to {folder}", "make it a folder of yours, or change pages.folder")
    elif patient.home.database.exists() and not (folder / "index.md").exists():
        yield problem(f"{folder} has no index.md", "`lumen run` writes the pages again")
    else:
        yield ok(str(folder))


def locks(patient: DiagnosticContext) -> Iterator[Diagnosis]:
    held = [path.stem for path in sorted((patient.home.root / "locks").glob("*.lock")) if _is_held(path)]
    yield ok(f"held by a live process: {', '.join(held)}" if held else "none is held")


def unfinished(patient: DiagnosticContext) -> Iterator[Diagnosis]:
    home = patient.home
    begun = {"restore": (home.root / RESTORED).exists(), "forget": bool(Tombstones(home).pending())}
    cut_short = [] if _is_running(home) else [name for name, found in begun.items() if found]
    for name in cut_short:
        yield problem(f"a {name} was cut short", "`lumen run` finishes it")
    if not cut_short:
        yield ok("no forget or restore was cut short")


def runs(patient: DiagnosticContext) -> Iterator[Diagnosis]:
    audit = read_runs(patient.home)
    last, success = audit[-1] if audit else None, last_run(audit, "succeeded")
    if last and last.outcome == "failed":
        yield problem(f"the last run failed: {last.error}", "remove that cause, then `lumen run`")
    elif last and last.outcome == "running" and not _is_running(patient.home):
        yield problem(f"the run of {last.started_at:%Y-%m-%d %H:%M} UTC was killed", "`lumen run` takes up its work")
    if success is None:
        yield warning("none has succeeded yet", "`lumen run`")
    elif days := days_overdue(audit, patient.now):
        yield warning(f"the last success was {days} days ago", "`lumen run`, and `lumen schedule install`")
    else:
        yield ok(f"the last success was at {success.started_at:%Y-%m-%d %H:%M} UTC")


def _may_use(path: Path) -> bool:
    """A file is replaced rather than written to, unless it is a log, a lock or a database."""
    if path.is_dir():
        return os.access(path, os.R_OK | os.W_OK | os.X_OK)
    return os.access(path, os.R_OK | (os.W_OK if path.suffix in (".jsonl", ".lock", ".sqlite", ".db") else 0))


def _is_running(home: Home) -> bool:
    return _is_held(home.root / "locks" / "run.lock")


def _is_held(path: Path) -> bool:
    """`Home.lock` would create the file, or change its time."""
    try:
        import fcntl

        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (OSError, ImportError) as error:
        return isinstance(error, BlockingIOError)
    return False


def _size(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.0f} MB"


def journal(patient: DiagnosticContext) -> Iterator[Diagnosis]:
    book = Journal(patient.home)
    try:
        entries, tombstones = book.entries(), Tombstones(patient.home).all()
    except LumenError as error:
        detail, _, cure = str(error).rpartition(": ")
        yield problem(detail, cure)
        return
    if book.path.exists() and book.path.read_bytes()[-1:] not in (b"", b"\n"):
        yield warning("its last line was torn by a crash, and does not count", "make that decision again")
    else:
        yield ok(f"{counted(len(entries), 'decision')}, {counted(len(tombstones), 'tombstone')}")


def evidence(patient: DiagnosticContext) -> Iterator[Diagnosis]:
    cure = "`lumen run` sets it aside, and recovers what the store and the sources hold; or restore a backup"
    yield from _files(patient, patient.home.evidence, cure)
    aside = patient.home.root / DAMAGED
    if found := sorted(filter(Path.is_file, aside.rglob("*"))):
        yield warning(
            f"{aside} holds {counted(len(found), 'damaged file')}, the latest {found[-1].relative_to(aside)}",
            "restore a backup if something is missing, else delete that folder",
        )


def history(patient: DiagnosticContext) -> Iterator[Diagnosis]:
    yield from _files(patient, patient.home.history, "`lumen run` sets it aside and goes on; or restore a backup")


def cache(patient: DiagnosticContext) -> Iterator[Diagnosis]:
    results = ResultCache(patient.home.cache)
    if not results.path.exists():
        yield ok("empty")
    elif patient.has_changed(results.path) and not results.file.is_sound():
        yield problem(
            f"{results.path} is damaged", "`lumen run` sets it aside and computes it again; or restore a backup"
        )
    else:
        yield ok("readable")


def tables(patient: DiagnosticContext) -> Iterator[Diagnosis]:
    parquet, cure = patient.home.parquet, "`lumen run` derives it again"
    manifests = {path: read_manifest(path) for path in sorted(parquet.rglob(MANIFEST))}
    built = {path: manifest for path, manifest in manifests.items() if manifest and manifest.inputs}
    named = (path.with_name(name) for path, manifest in built.items() for name in manifest.files)
    broken = {*patient.damaged_in(parquet), *(path for path, manifest in manifests.items() if not manifest)}
    broken |= {path for path in named if not path.exists()}
    yield from (_broken(path, cure) for path in sorted(broken))
    if not broken:
        waiting = len(manifests) - len(built)
        yield ok(counted(len(built), "part") + (f", and {waiting:,} that the next run builds" if waiting else ""))


def store(patient: DiagnosticContext) -> Iterator[Diagnosis]:
    home = patient.home
    if home.database.exists():
        yield from _files(patient, home.database, "`lumen run` builds it again")
    elif home.evidence.exists():
        yield problem(f"{home.database} is missing", "`lumen run` builds it")
    else:
        yield ok("none yet")


def dagster(patient: DiagnosticContext) -> Iterator[Diagnosis]:
    damaged = damaged_dagster_files(patient.home)
    yield from (_broken(path, "`lumen ui`, or the next run with work to do, makes it again") for path in damaged)
    if not damaged:
        yield ok("readable")


def _files(patient: DiagnosticContext, place: Path, cure: str) -> Iterator[Diagnosis]:
    yield from [_broken(path, cure) for path in patient.damaged_in(place)] or [ok("readable")]


def _broken(path: Path, cure: str) -> Diagnosis:
    return problem(f"{path} is {'damaged' if path.exists() else 'missing'}", cure)


def sources(patient: DiagnosticContext) -> Iterator[Diagnosis]:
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


def models(patient: DiagnosticContext) -> Iterator[Diagnosis]:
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


def llm(patient: DiagnosticContext) -> Iterator[Diagnosis]:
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


def search(patient: DiagnosticContext) -> Iterator[Diagnosis]:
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


CHECKS = (
    permissions,
    disk,
    sources,
    journal,
    evidence,
    history,
    cache,
    tables,
    store,
    dagster,
    pages,
    locks,
    unfinished,
    models,
    llm,
    search,
    runs,
)
NEED_SETTINGS = (sources, pages, models, llm, search)


def run_checks(patient: DiagnosticContext) -> Iterator[tuple[str, Diagnosis]]:
    """Each finding with the name of its check."""
    home = patient.home
    if not (home.settings_file.exists() or home.evidence.exists()):
        yield "home", problem(f"{home.root} is not a home", "`lumen run SOURCE` makes it one; or name another --home")
        return
    settings = _settings(patient)
    yield "settings", settings
    for check in CHECKS:
        if settings.level == "ok" or check not in NEED_SETTINGS:
            try:
                yield from ((check.__name__, found) for found in check(patient))
            except (LumenError, OSError) as error:
                yield check.__name__, problem(str(error), "mend that, and run `lumen doctor` again")


def _settings(patient: DiagnosticContext) -> Diagnosis:
    home = patient.home
    if not home.settings_file.exists():
        return problem(f"{home.settings_file} is missing", "restore it, or `lumen run SOURCE --user NAME`")
    try:
        user = patient.settings.user
        load_frames(home.root / "frames.lm")
    except LumenError as error:
        return problem(str(error), "correct that, and run `lumen doctor` again: some checks need the settings")
    return ok(f"{home.settings_file}, for {user}")
