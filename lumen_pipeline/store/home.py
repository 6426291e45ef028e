"""A home is the folder that holds one memory. This module finds it, and gives its paths, settings and locks."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Self

from lumen_pipeline.core.times import local_day, machine_zone, zone_named
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.atomic import SCRATCH, write_text

if TYPE_CHECKING:
    from filelock import BaseFileLock
    from tomlkit import TOMLDocument

    from lumen_pipeline.core.settings import Settings

FORMAT_VERSION = 1
# Any of these makes a folder a home, also when its settings are lost.
HOME_FILES = (
    "lumen.toml",
    "evidence/conversations.parquet",
    "journal/entries.jsonl",
    "history/runs.jsonl",
    "history/topics.json",
    "history/belief_ids.parquet",
    "cache/results.sqlite",
)
# What a folder may hold and still become a home: the home's own first files, and those that systems leave anywhere.
IGNORED_FILES = {"frames.lm", "dagster.yaml", "lumen.duckdb", "locks", ".gitignore", ".gitkeep", ".keep"}
IGNORED_FILES |= {".DS_Store", ".localized", ".directory", "Thumbs.db", "desktop.ini", "lost+found"}
# The locks of all that changes a home without the run lock. Whoever takes several takes them in this order.
WRITER_LOCKS = ("copying", "scan", "publish", "pages", "topics", "journal", "evidence")


@dataclass(frozen=True, slots=True)
class Home:
    root: Path

    @classmethod
    def locate(cls, path: str | Path | None = None) -> Self:
        """Return the given home, else `LUMEN_HOME`, else the platform's user data folder.

        Nothing is created. A newer format, or a folder that holds other things, is refused.
        """
        home = cls.named(path)
        home.check_format()
        if not home.database.is_file():  # a copy of a store can be read wherever it lies
            home._refuse_foreign_folder()
        return home

    @classmethod
    def named(cls, path: str | Path | None = None) -> Self:
        """Return the home that `locate` would, without checking what the folder holds."""
        chosen = path or os.environ.get("LUMEN_HOME")
        if not chosen:
            from platformdirs import user_data_dir

            chosen = user_data_dir("lumen", appauthor=False)
        return cls(Path(chosen).expanduser().resolve())

    @property
    def settings_file(self) -> Path:
        return self.root / "lumen.toml"

    @property
    def evidence(self) -> Path:
        return self.root / "evidence"

    @property
    def history(self) -> Path:
        return self.root / "history"

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    @property
    def parquet(self) -> Path:
        return self.root / "parquet"

    @property
    def database(self) -> Path:
        return self.root / "lumen.duckdb"

    @property
    def database_log(self) -> Path:
        """The write-ahead log of a SQL client that opened the store for writing. Lumen leaves none."""
        return self.root / "lumen.duckdb.wal"

    @property
    def context_file(self) -> Path:
        return self.root / "context.md"

    @property
    def dagster(self) -> Path:
        return self.root / "dagster"

    def resolve(self, setting: str) -> Path:
        """Return a path from the settings. A relative one starts at the home, so it moves with it."""
        return self.root / Path(setting).expanduser()

    def create(self) -> Self:
        """Make the folder a home, readable by its owner only. One that holds other things is refused."""
        if self.settings_file.exists():
            with suppress(OSError):  # only its owner may change a folder's mode; `lumen doctor` reports the rest
                if (mode := self.root.stat().st_mode) & 0o077:
                    self.root.chmod(mode & ~0o077)
        else:
            self._refuse_foreign_folder()
            try:
                self.root.mkdir(parents=True, exist_ok=True)
                self.root.chmod(0o700)
                # Saved, so that old messages keep their days when the machine travels.
                timezone = f'timezone = "{zone}"\n' if (zone := machine_zone()) else ""
                write_text(self.settings_file, f"format_version = {FORMAT_VERSION}\n{timezone}")
            except OSError as error:
                raise LumenError(f"{self.root}: cannot be used as a home: {error.strerror}") from None
        return self

    def lock(self, name: str) -> "BaseFileLock":
        """Return the named file lock. A crash releases it, and the thread that holds it may take it again."""
        from filelock import FileLock

        return FileLock(self.root / "locks" / f"{name}.lock", is_singleton=True)

    @contextmanager
    def locked(self, *names: str) -> Iterator[None]:
        """Hold several locks, taken in the order given."""
        with ExitStack() as held:
            for name in names:
                held.enter_context(self.lock(name))
            yield

    def settings(self) -> "Settings":
        """Return the settings in `lumen.toml`, with the `ES_` variables for those that it leaves out."""
        from lumen_pipeline.core.settings.environment import with_environment

        return with_environment(self.saved_settings(), os.environ, self.resolve)

    def saved_settings(self) -> "Settings":
        """Return the settings in `lumen.toml` alone."""
        return self._validate(self._read_toml())

    def zone(self) -> tzinfo:
        """Return the `timezone` setting, else the machine's zone, else UTC. It does not import pydantic."""
        return zone_named(self._read_toml().get("timezone")) or machine_zone() or UTC

    def today(self, now: datetime) -> date:
        """Return the user's local date at that moment."""
        return local_day(now, self.zone())

    def edit_settings(self, edit: "Callable[[TOMLDocument], None]") -> None:
        """Change `lumen.toml` in place. The user's comments and layout stay."""
        import tomlkit

        with self.create().lock("settings"):
            self._read_toml()
            document = tomlkit.parse(self.settings_file.read_text(encoding="utf-8-sig"))
            edit(document)
            self._validate(document.unwrap())
            write_text(self.settings_file, tomlkit.dumps(document))

    def check_format(self) -> None:
        """Raise a `LumenError` if a newer Lumen wrote the home."""
        version = self._read_toml().get("format_version", FORMAT_VERSION)
        if not isinstance(version, int) or version > FORMAT_VERSION:
            raise LumenError(
                f"{self.root} has format version {version}; this Lumen reads up to {FORMAT_VERSION}. Upgrade Lumen."
            )

    def _refuse_foreign_folder(self) -> None:
        try:
            # Listed first: another process that is making this home writes its settings before anything else.
            others = sorted(path.name for path in self.root.iterdir() if not path.match(SCRATCH))
        except OSError:
            return
        others = [name for name in others if name not in IGNORED_FILES]
        if others and not any((self.root / name).is_file() for name in HOME_FILES):
            shown = ", ".join(map(repr, others[:3])) + (", ..." if others[3:] else "")
            raise LumenError(
                f"{self.root} is not a home, and holds other things ({shown}): "
                f"name a new or empty folder, such as {self.root / 'lumen-home'}"
            )

    def _read_toml(self) -> dict[str, object]:
        import tomllib

        try:
            return tomllib.loads(self.settings_file.read_text(encoding="utf-8-sig"))
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except (OSError, ValueError) as error:
            raise LumenError(f"{self.settings_file}: {error}") from None

    def _validate(self, values: dict[str, object]) -> "Settings":
        from pydantic import ValidationError

        from lumen_pipeline.core.settings import Settings

        try:
            return Settings.model_validate({key: value for key, value in values.items() if key != "format_version"})
        except ValidationError as error:
            first = error.errors()[0]
            raise LumenError(f"{self.settings_file}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
