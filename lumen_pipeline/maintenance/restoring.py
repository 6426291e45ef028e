"""Make a home of an archive, less all that is known to have been forgotten since."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from lumen_pipeline.errors import LumenError
from lumen_pipeline.maintenance.archive import unpack
from lumen_pipeline.maintenance.forget.finish import finish_forgetting, without_writers
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.layout import DURABLE, RESTORED, RESTORING, discard_derived, remove, remove_owned
from lumen_pipeline.store.ownership import is_owned, owned_files
from lumen_pipeline.store.tombstones import Tombstones
from lumen_pipeline.synthesis.export import withdraw_pages


@dataclass(frozen=True, slots=True)
class Restored:
    made_at: datetime
    forgets_applied: int
    """Those that the archive did not know of."""
    consulted: list[str]
    """The homes whose forgets were looked at."""
    warnings: list[str]


def holds_a_memory(home: Home) -> bool:
    """Whether a restore would overwrite anything. Settings alone are no memory."""
    return (home.root / "frames.lm").exists() or any(owned_files(home.root, home.root / name) for name in DURABLE)


def restore_home(home: Home, archive: Path, others: Sequence[Home]) -> Restored:
    """The caller holds the run lock. Until one rename, the home is as it was; after it, any run finishes the move."""
    draft = Home(home.root / RESTORING)
    remove(draft.root)
    try:
        label = unpack(archive, draft.root)
        draft.saved_settings()
        origin = Home(Path(label.home))
        knowing = [each for each in dict.fromkeys([home, origin, *others]) if holds_a_memory(each)]
        applied = {each.tombstone_id for each in Tombstones(draft).all()}
        news = {each.tombstone_id: each for other in knowing for each in Tombstones(other).all()}
        for tombstone_id in news.keys() - applied:
            Tombstones(draft).add(news[tombstone_id])
        if news.keys() - applied:
            finish_forgetting(draft, exported=False)
        warnings = _leave_shared_pages(draft, origin) if origin != home and holds_a_memory(origin) else []
        draft.root.rename(home.root / RESTORED)
    finally:
        remove(draft.root)
    finish_restoring(home)
    return Restored(label.made_at, len(news.keys() - applied), [str(each.root) for each in knowing], warnings)


def finish_restoring(home: Home) -> None:
    """The settings move first, so while they have not, nothing that is in the home came from the archive."""
    ready = home.root / RESTORED
    with without_writers(home):
        if (ready / DURABLE[0]).exists():
            discard_derived(home)
            withdraw_pages(home, lambda _: True)
            remove(home.root / "frames.lm")
            for name in DURABLE:
                remove_owned(home, home.root / name)
            (ready / DURABLE[0]).replace(home.settings_file)
        for file in sorted(filter(Path.is_file, ready.rglob("*"))):
            name = file.relative_to(ready).as_posix()
            # An archive also holds the user's own files in these folders. Those that are here now are newer.
            if is_owned(name) or not (home.root / name).exists():
                (home.root / name).parent.mkdir(parents=True, exist_ok=True)
                file.replace(home.root / name)
        remove(ready)


def _leave_shared_pages(draft: Home, origin: Home) -> list[str]:
    """Two homes that write to one folder would each take the other's pages for edits."""
    try:
        theirs = origin.resolve(origin.saved_settings().pages.folder)
    except LumenError:
        return []
    if draft.resolve(draft.saved_settings().pages.folder) != theirs:
        return []
    draft.edit_settings(lambda document: document.get("pages", {}).pop("folder"))
    return [f"{origin.root} still writes its pages to {theirs}, so this home keeps its own in syntheses/"]
