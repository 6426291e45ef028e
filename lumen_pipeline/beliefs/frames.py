"""Frames: the kinds of belief, and how fast each fades."""

import math
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from lark import ParseTree, Token

from lumen_pipeline.beliefs.decay import Decay
from lumen_pipeline.beliefs.language import LmError, parse
from lumen_pipeline.errors import LumenError

DAYS_PER_UNIT = {"s": 1 / 86400, "m": 1 / 1440, "h": 1 / 24, "d": 1.0, "w": 7.0, "y": 365.0}


@dataclass(frozen=True, slots=True)
class FrameDefinition:
    name: str
    decay: Decay


def load_frames(override: Path | None = None) -> dict[str, FrameDefinition]:
    """The default frames, with those that `override` declares in their place. The file need not exist."""
    frames = _frames(files(__package__).joinpath("default.lm").read_text(encoding="utf-8"), "default.lm", None)
    if override is None:
        return frames
    try:
        text = override.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return frames
    except OSError as error:
        raise LumenError(f"{override}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise LumenError(f"{override}: not UTF-8 text") from None
    return frames | _frames(text, str(override), list(frames))


def _frames(text: str, file: str, known: list[str] | None) -> dict[str, FrameDefinition]:
    frames: dict[str, FrameDefinition] = {}
    for declaration in parse(text, file).find_data("frame"):
        name = _first_token(declaration)
        # No claim could land in such a frame, so it is a misspelling that would otherwise do nothing.
        if known is not None and name not in known:
            raise LmError(file, name, f"no frame is called {name}; the frames are {', '.join(known)}")
        if name in frames:
            raise LmError(file, name, f"frame {name} is declared twice")
        if len(list(declaration.find_data("decay"))) > 1:
            raise LmError(file, name, f"frame {name} has more than one decay")
        frames[str(name)] = FrameDefinition(str(name), _decay(declaration, file))
    return frames


def _decay(declaration: ParseTree, file: str) -> Decay:
    rules = {str(rule.data): rule for rule in declaration.iter_subtrees()}
    if "exponential" in rules:
        return Decay("exponential", days=_days(_first_token(rules["halflife"]), file))
    if "linear" in rules:
        return Decay("linear", amount=_share(_first_token(rules["rate"]), file))
    if "step" in rules:
        return Decay("step", _days(_first_token(rules["at"]), file), _share(_first_token(rules["to"]), file))
    return Decay()


def _first_token(rule: ParseTree) -> Token:
    return next(child for child in rule.children if isinstance(child, Token))


def _days(duration: Token, file: str) -> float:
    days = float(duration[:-1]) * DAYS_PER_UNIT[duration[-1]]
    if not 0 < days < math.inf:
        raise LmError(file, duration, "expected a duration above zero")
    return days


def _share(number: Token, file: str) -> float:
    if not 0 <= float(number) <= 1:
        raise LmError(file, number, "expected a number from 0 to 1")
    return float(number)
