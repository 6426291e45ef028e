"""Mend what a crash or a failing disk has damaged, before a run reads it."""

from datetime import datetime

from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.store.checked import Checked
from lumen_pipeline.store.damage import damaged_files, stamps
from lumen_pipeline.store.home import Home


def mend(home: Home, checked: Checked, now: datetime) -> None:
    """The caller holds the run lock. When no file has changed, none is opened."""
    files = stamps(home)
    if damaged := damaged_files(home, files, checked.files):
        from lumen_pipeline.maintenance.repairs import repair

        repair(home, damaged, now)
    cache = ResultCache(home.cache)
    name = cache.path.relative_to(home.root).as_posix()
    if name in files and files[name] != checked.files.get(name):
        cache.file.salvage()
