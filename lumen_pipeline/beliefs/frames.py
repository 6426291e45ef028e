"""The frames that Lumen ships, and a home's changes to them.

`default.lm` has those that claims are sorted into, and `builtin.lm` four more for beliefs that are declared by hand.
"""

from datetime import datetime
from functools import cache
from importlib.resources import files
from pathlib import Path

from lumen_pipeline.beliefs.lm.reading import read_file, read_text
from lumen_pipeline.beliefs.model import Document, FrameDefinition
from lumen_pipeline.errors import LumenError
from lumen_pipeline.store.home import Home


def load_frames(override: Path | None = None) -> dict[str, FrameDefinition]:
    """Return the frames of claims, with those that `override` declares in their place. The file need not exist."""
    frames = {frame.name: frame for frame in _shipped("default.lm")}
    if override is None or not override.exists():
        return frames
    document = read_file(override, datetime.min)
    if document != Document(frames=document.frames):
        raise LumenError(f"{override}: only frames belong here; `load` the rest in `lumen shell`")
    for frame in document.frames:
        # No claim could land in such a frame, so it is a misspelling that would otherwise do nothing.
        if frame.name not in frames:
            location = document.locations["frame", frame.name]
            raise LumenError(f"{location}: no frame is called {frame.name}; the frames are {', '.join(frames)}")
    return frames | {frame.name: frame for frame in document.frames}


def builtin_frames() -> dict[str, FrameDefinition]:
    """Return all the frames that Lumen ships."""
    return {frame.name: frame for frame in _shipped("builtin.lm")} | load_frames()


def read_frames(home: Home) -> dict[str, FrameDefinition]:
    """Return the frames of claims, as the home's frames.lm changes them."""
    return load_frames(home.root / "frames.lm")


@cache
def _shipped(name: str) -> tuple[FrameDefinition, ...]:
    return tuple(read_text(files(__package__).joinpath(name).read_text(encoding="utf-8"), datetime.min, name).frames)
