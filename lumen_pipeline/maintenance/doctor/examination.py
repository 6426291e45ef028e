"""Run every check. One that cannot finish is a finding too, and stops no other."""

from collections.abc import Iterator

from lumen_pipeline.beliefs.frames import load_frames
from lumen_pipeline.errors import LumenError
from lumen_pipeline.maintenance.doctor import contents, folder, setup
from lumen_pipeline.maintenance.doctor.diagnosis import Diagnosis, ok, problem
from lumen_pipeline.maintenance.doctor.patient import Patient

CHECKS = (
    folder.permissions,
    folder.disk,
    setup.sources,
    contents.journal,
    contents.evidence,
    contents.history,
    contents.cache,
    contents.tables,
    contents.store,
    contents.dagster,
    folder.pages,
    folder.locks,
    folder.unfinished,
    setup.models,
    setup.llm,
    setup.search,
    folder.runs,
)
NEED_SETTINGS = (setup.sources, folder.pages, setup.models, setup.llm, setup.search)


def examine(patient: Patient) -> Iterator[tuple[str, Diagnosis]]:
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


def _settings(patient: Patient) -> Diagnosis:
    home = patient.home
    if not home.settings_file.exists():
        return problem(f"{home.settings_file} is missing", "restore it, or `lumen run SOURCE --user NAME`")
    try:
        user = patient.settings.user
        load_frames(home.root / "frames.lm")
    except LumenError as error:
        return problem(str(error), "correct that, and run `lumen doctor` again: some checks need the settings")
    return ok(f"{home.settings_file}, for {user}")
