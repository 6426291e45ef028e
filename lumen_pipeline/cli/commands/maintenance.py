"""`lumen backup`, `restore` and `doctor`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from lumen_pipeline.cli.options import HomeOption, JsonOption
from lumen_pipeline.cli.output import print_json
from lumen_pipeline.core.progress import note, warn, working
from lumen_pipeline.core.text import counted
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.home import Home

app = typer.Typer()


@app.command()
def backup(
    archive: Annotated[
        Path | None, typer.Argument(help="The file to write, or a folder for it. Default: here.", show_default=False)
    ] = None,
    root: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write all that cannot be rebuilt to a ZIP archive, even during a run."""
    from lumen_pipeline.maintenance.backup import write_archive
    from lumen_pipeline.synthesis.export import collect_notes

    home, now = Home.locate(root), utc_now()
    if not home.settings_file.exists():
        raise LumenError(f"{home.root} is not a home, so there is nothing to back up")
    path = (archive or Path()).expanduser().resolve()
    if path.is_dir():
        path /= f"lumen-{now:%Y-%m-%d-%H%M%S}.zip"
    if path.is_relative_to(home.root):
        raise LumenError(f"{path} is inside the home, and would be lost with it: name a place outside")
    if path.exists():
        raise LumenError(f"{path} exists, and is not overwritten: name a new file, or a folder")
    with working("Writing the archive"):
        collect_notes(home)
        label = write_archive(home, path, now)
    found = {"archive": str(path), "files": len(label.files), "bytes": path.stat().st_size}
    print_json(found) if as_json else print(path)
    note("The archive is not encrypted, and keeps whatever you forget from now on.")


@app.command()
def restore(
    archive: Annotated[Path, typer.Argument(help="An archive from `lumen backup`.", show_default=False)],
    root: HomeOption = None,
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

    home, others = Home.locate(root), [Home.locate(path) for path in forgets_from or ()]
    if not archive.is_file():
        raise LumenError(f"{archive}: no such file")
    for other in others:
        if not holds_a_memory(other):
            raise LumenError(f"{other.root} is not a home, so it knows of no forgets")
    with run_lock(home):
        if holds_a_memory(home) and not replace:
            raise LumenError(f"{home.root} already holds a memory: name another --home, or add --replace")
        restored = restore_home(home, archive, others)
        for warning in restored.warnings:
            warn(warning)
        where = ", ".join(restored.consulted) or "no other home (see --forgets-from)"
        note(f"Forgets made since the backup and now applied: {restored.forgets_applied}, from {where}.")
        note(
            "An archive still holds the text of all that was forgotten after it was made. Delete it to be rid of that."
        )

        from lumen_pipeline.cli.running import refresh

        refresh(home, "the restored home")
    if as_json:
        print_json({"home": home.root, **asdict(restored)})
    else:
        print(f"Restored {home.root} from the backup of {restored.made_at:%Y-%m-%d %H:%M} UTC.")


@app.command()
def doctor(
    root: HomeOption = None,
    deep: Annotated[bool, typer.Option("--deep", help="Also read the files that have not changed.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Check the home and its settings, and name the cure for each problem. Nothing is changed."""
    from lumen_pipeline.maintenance.doctor import DiagnosticContext, run_checks

    home = Home.named(root)
    with working("Checking the home"):
        findings = list(run_checks(DiagnosticContext(home, utc_now(), deep)))
    problems, warnings = (sum(found.level == level for _, found in findings) for level in ("problem", "warning"))
    if as_json:
        checks = [
            {"check": name, "level": found.level, "detail": found.detail, "cure": found.fix} for name, found in findings
        ]
        print_json({"home": home.root, "healthy": not problems, "checks": checks})
    else:
        for name, found in findings:
            print(f"{found.level if found.level == 'ok' else found.level.upper():<9}{name:<13}{found.detail}")
            if found.fix:
                print(f"{'':<22}Cure: {found.fix}")
        print(f"\n{counted(problems, 'problem')}, {counted(warnings, 'warning')}")
    if problems:
        raise typer.Exit(1)
