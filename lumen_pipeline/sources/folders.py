"""Which files of a folder or an archive are looked at, and in what order."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePath

from lumen_pipeline.sources.agent_homes import HISTORY, agent_of, is_history
from lumen_pipeline.sources.records import SourceUnavailable

NOTE_SUFFIXES = (".md", ".markdown", ".txt")
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet")
TOOL_FOLDERS = ("node_modules", "__pycache__", "__MACOSX", "site-packages", "tool-results")
HOME_FOLDERS = ("evidence", "history", "journal", "cache", "parquet", "syntheses", "dagster", "locks")
NOT_HISTORY = re.compile(
    r"(?:\.bak|-wal|-shm|-journal|\.lock|\.tmp|\.html?|\.py|\.[cm]?[jt]s|\.docx|\.xlsx|\.pptx)$|\.bak[.-]"
    r"|\.duckdb|^lumen\.toml$"
    r"|\.checkpoint\.[\w-]+\.jsonl$"
    r"|^(?:readme|licen[cs]e|changelog|agents|claude|skill|soul|tools|identity|heartbeat|bootstrap)\.(?:md|txt)$",
    re.IGNORECASE,
)


def is_wanted(inner: PurePath) -> bool:
    """Whether a file at this path within a folder or an archive could be history."""
    return all(map(_is_open, inner.parts)) and not NOT_HISTORY.search(inner.name)


def is_agents_other_file(inner: PurePath) -> bool:
    """Whether this path within an archive lies in an agent's home, and is neither history nor a memory note."""
    homes = ((name, inner.parts[depth:]) for depth, name in enumerate(inner.parts[:-1], 1) if name in HISTORY)
    return not all(is_history(agent, parts) for agent, parts in homes)


def is_table(path: PurePath) -> bool:
    return path.suffix.lower() in TABLE_SUFFIXES


def is_note(path: PurePath) -> bool:
    return path.suffix.lower() in NOTE_SUFFIXES


def should_be_history(path: PurePath) -> bool:
    """Other files in an unknown format are passed over in silence."""
    return path.name.lower().startswith(("conversations", "rollout-")) or path.name == "lcm.db"


def files_of(source: Path) -> list[Path]:
    """The file itself, or the files under a folder. Notes come last: which of them count depends on the rest."""
    try:
        if source.is_dir():
            return sorted(_walk(source), key=lambda file: (is_note(file), file))
        if source.is_file():
            return [source]
        cause = "not a regular file; save it as one first" if source.exists() else "no such file or folder"
    except OSError as error:
        cause = f"cannot be read: {error.strerror}"
    raise SourceUnavailable(f"{source}: {cause}")


def _walk(source: Path) -> Iterator[Path]:
    """Links to folders are not followed, and what a Lumen home derives is never read back."""

    def refuse(error: OSError) -> None:
        if Path(error.filename) == source:
            raise error

    homes = {source: _home_around(source)}
    for folder, children, names in os.walk(source, onerror=refuse):
        here = Path(folder)
        home = homes.pop(here, None)
        if not home and (agent := agent_of(here.name, [*children, *names])):
            home = (agent, here)
        if home:
            agent, parts = home[0], here.relative_to(home[1]).parts
            children[:] = [child for child in children if is_history(agent, (*parts, child), is_folder=True)]
            names[:] = [name for name in names if is_history(agent, (*parts, name))]
            homes |= {here / child: home for child in children}
        own = HOME_FOLDERS if "lumen.toml" in names else ()
        children[:] = [child for child in children if _is_open(child) and child not in own]
        files = (Path(folder, name) for name in names if is_wanted(PurePath(name)))
        yield from filter(os.path.isfile, files)


def _home_around(source: Path) -> tuple[str, Path] | None:
    """The agent and home whose history lies under the source. A folder elsewhere in a home is read like any other."""
    homes = ((folder.name, folder) for folder in source.parents if folder.name in HISTORY)
    return next((home for home in homes if is_history(home[0], source.relative_to(home[1]).parts, True)), None)


def _is_open(name: str) -> bool:
    return name in (*HISTORY, "..") or not (name.startswith(".") or name in TOOL_FOLDERS)
