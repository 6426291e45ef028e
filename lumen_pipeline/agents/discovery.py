"""Find the user's exports, the agents' histories and the user's name on this machine. Nothing is changed."""

import os
import re
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_downloads_path

from lumen_pipeline.agents.clients import Agent
from lumen_pipeline.core.progress import warn
from lumen_pipeline.errors import LumenError
from lumen_pipeline.sources.exports import export_format
from lumen_pipeline.sources.folders import is_agents_home
from lumen_pipeline.sources.registry import require_messages

# Where an export lies in Downloads: by itself, or where its product puts it in a zip that was unpacked.
EXPORT_PLACES = (
    "*",
    "*/conversations*.json",
    "*/prod-grok-backend.json",
    "Takeout*/*/*/*.json",
    "takeout*/Takeout/*/*/*.json",
    "ttl*/*/export_data/*/*.json",
    "*/ttl/*/export_data/*/*.json",
)
NAME_WORD = re.compile(r"(?:[^\W\d_]|['’.-])+")


@dataclass(frozen=True, slots=True)
class History:
    path: Path
    label: str


def find_history(agent: Agent) -> list[History]:
    """Return an agent's folder, if Lumen knows to read only the history in it, or else the parts that hold one.

    An installed agent's folder is returned even before its first session, so that this is not missed.
    """
    folder = agent.history.resolve()
    if is_agents_home(folder):
        paths = [folder] if agent.is_installed or _has_messages(folder) else []
    else:
        paths = [folder / part for part in agent.history_parts if _has_messages(folder / part)]
    return [History(path, agent.name) for path in paths]


def find_exports() -> list[History]:
    """Return the files in Downloads whose content is a chat product's export. Test data in a clone is not."""
    folder = user_downloads_path()
    try:
        next(folder.iterdir(), None)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        warn(f"{folder}: {error.strerror}, so no export was looked for")
        return []
    places = {path for pattern in EXPORT_PLACES for path in folder.glob(pattern) if not path.name.startswith(".")}
    formats = ((path.resolve(), export_format(path)) for path in sorted(filter(os.path.isfile, places)))
    exports = {path: name for path, name in formats if name and not repository_of(path) and _has_messages(path)}
    return [History(path, f"{name} export") for path, name in exports.items()]


def repository_of(path: Path) -> Path | None:
    """Return the git repository that holds a path. The user's home folder is not counted as one."""
    own = Path.home().resolve()
    folders = (folder for folder in path.resolve().parents if not own.is_relative_to(folder))
    return next((folder for folder in folders if os.path.lexists(folder / ".git")), None)


def find_user_name() -> str | None:
    """Return the name in git's global settings, else the account's full name, unless it looks like a login."""
    with suppress(OSError):
        command = ["git", "config", "--global", "--includes", "user.name"]
        done = subprocess.run(command, cwd=Path.home(), stdin=subprocess.DEVNULL, capture_output=True)
        if _is_name(words := done.stdout.decode(errors="replace").split()):
            return " ".join(words)
    if sys.platform != "win32":
        import pwd

        with suppress(KeyError):
            account = pwd.getpwuid(os.getuid())
            # One word is often a system's, such as "Ubuntu".
            if Path(account.pw_dir) == Path.home() and len(words := account.pw_gecos.split(",")[0].split()) > 1:
                return " ".join(words) if _is_name(words) else None
    return None


def _is_name(words: list[str]) -> bool:
    return bool(words) and all(map(NAME_WORD.fullmatch, words)) and not (words[0].islower() or words[-1].islower())


def _has_messages(source: Path) -> bool:
    try:
        str(source).encode()  # the settings cannot hold a name that is not UTF-8
        require_messages(source)
    except (LumenError, UnicodeError):
        return False
    return True
