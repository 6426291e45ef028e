"""The store's tables, macros, checks and queries, as .sql files."""

from importlib.resources import files


def script(name: str) -> str:
    return files(__name__).joinpath(f"{name}.sql").read_text(encoding="utf-8")
