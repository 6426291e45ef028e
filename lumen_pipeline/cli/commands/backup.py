"""`lumen backup` and `lumen restore`."""

import json
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from lumen_pipeline.cli.options import HomeOption, JsonOption
from lumen_pipeline.core.progress import note, warn
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.home import Home

app = typer.Typer()


@app.command()
def backup(
    archive: Annotated[
        Path | None, typer.Argument(help="The file to write, or a folder for it. Default: here.", show_default=False)
    ] = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write all that cannot be rebuilt to a ZIP archive, even during a run."""
    from lumen_pipeline.maintenance.backup import write_archive
    from lumen_pipeline.synthesis.export import collect_notes

    place, now = Home.locate(home), utc_now()
    if not place.settings_file.exists():
        raise LumenError(f"{place.root} is not a home, so there is nothing to back up")
    path = (archive or Path()).expanduser().resolve()
    if path.is_dir():
        path /= f"lumen-{now:%Y-%m-%d-%H%M%S}.zip"
    if path.is_relative_to(place.root):
        raise LumenError(f"{path} is inside the home, and would be lost with it: name a place outside")
    if path.exists():
        raise LumenError(f"{path} exists, and is not overwritten: name a new file, or a folder")
    collect_notes(place)
    label = write_archive(place, path, now)
    found = {"archive": str(path), "files": len(label.files), "bytes": path.stat().st_size}
    print(json.dumps(found, indent=2) if as_json else path)
    note("The archive is not encrypted, and keeps whatever you forget from now on.")


@app.command()
def restore(
    archive: Annotated[Path, typer.Argument(help="An archive from `lumen backup`.", show_default=False)],
    home: HomeOption = None,
    replace: Annotated[bool, typer.Option("--replace", help="Replace the memory that the home holds.")] = False,
    forgets_from: Annotated[
        list[Path] | None,
        typer.Option(metavar="HOME", help="Also apply what this home has forgotten.", show_default=False),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Make a home of an archive, apply what has been forgotten since, and rebuild the rest."""
    from lumen_pipeline.maintenance.backup import holds_a_memory, restore_home
    from lumen_pipeline.maintenance.lock import run_lock

    place, others = Home.locate(home), [Home.locate(path) for path in forgets_from or ()]
    if not archive.is_file():
        raise LumenError(f"{archive}: no such file")
    for other in others:
        if not holds_a_memory(other):
            raise LumenError(f"{other.root} is not a home, so it knows of no forgets")
    with run_lock(place):
        if holds_a_memory(place) and not replace:
            raise LumenError(f"{place.root} already holds a memory: name another --home, or add --replace")
        restored = restore_home(place, archive, others)
        for warning in restored.warnings:
            warn(warning)
        where = ", ".join(restored.consulted) or "no other home (see --forgets-from)"
        note(f"Forgets made since the backup and now applied: {restored.forgets_applied}, from {where}.")
        note(
            "An archive still holds the text of all that was forgotten after it was made. Delete it to be rid of that."
        )

        from lumen_pipeline.cli.refresh import refresh

        refresh(place, "the restored home")
    if as_json:
        print(json.dumps({"home": str(place.root), **asdict(restored)}, default=datetime.isoformat, indent=2))
    else:
        print(f"Restored {place.root} from the backup of {restored.made_at:%Y-%m-%d %H:%M} UTC.")
