"""Whether what the home holds can be read."""

from collections.abc import Iterator
from pathlib import Path

from lumen_pipeline.core.text import counted
from lumen_pipeline.errors import LumenError
from lumen_pipeline.maintenance.doctor.diagnosis import Diagnosis, ok, problem, warning
from lumen_pipeline.maintenance.doctor.patient import Patient
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.store.damage import damaged_dagster_files
from lumen_pipeline.store.journal import Journal
from lumen_pipeline.store.layout import SET_ASIDE
from lumen_pipeline.store.tables import MANIFEST, read_manifest
from lumen_pipeline.store.tombstones import Tombstones


def journal(patient: Patient) -> Iterator[Diagnosis]:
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


def evidence(patient: Patient) -> Iterator[Diagnosis]:
    cure = "`lumen run` sets it aside, and recovers what the store and the sources hold; or restore a backup"
    yield from _files(patient, patient.home.evidence, cure)
    aside = patient.home.root / SET_ASIDE
    if found := sorted(filter(Path.is_file, aside.rglob("*"))):
        yield warning(
            f"{aside} holds {counted(len(found), 'damaged file')}, the latest {found[-1].relative_to(aside)}",
            "restore a backup if something is missing, else delete that folder",
        )


def history(patient: Patient) -> Iterator[Diagnosis]:
    yield from _files(patient, patient.home.history, "`lumen run` sets it aside and goes on; or restore a backup")


def cache(patient: Patient) -> Iterator[Diagnosis]:
    results = ResultCache(patient.home.cache)
    if not results.path.exists():
        yield ok("empty")
    elif patient.has_changed(results.path) and not results.file.is_sound():
        yield problem(f"{results.path} is damaged", "`lumen run` saves what can be read, and computes the rest")
    else:
        yield ok("readable")


def tables(patient: Patient) -> Iterator[Diagnosis]:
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


def store(patient: Patient) -> Iterator[Diagnosis]:
    home = patient.home
    if home.database.exists():
        yield from _files(patient, home.database, "`lumen run` builds it again")
    elif home.evidence.exists():
        yield problem(f"{home.database} is missing", "`lumen run` builds it")
    else:
        yield ok("none yet")


def dagster(patient: Patient) -> Iterator[Diagnosis]:
    damaged = damaged_dagster_files(patient.home)
    yield from (_broken(path, "`lumen ui`, or the next run with work to do, makes it again") for path in damaged)
    if not damaged:
        yield ok("readable")


def _files(patient: Patient, place: Path, cure: str) -> Iterator[Diagnosis]:
    yield from [_broken(path, cure) for path in patient.damaged_in(place)] or [ok("readable")]


def _broken(path: Path, cure: str) -> Diagnosis:
    return problem(f"{path} is {'damaged' if path.exists() else 'missing'}", cure)
