"""Fresh homes: of real chats and of the usual history against mem0, and of the large history against the usual."""

import json
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

from benchmarks.speed.history import USER, conversations, questions, write_history
from benchmarks.speed.homes import sizes
from benchmarks.speed.processes import LUMEN, Finished, run
from benchmarks.speed.rows import Row, compared, peak_and_silence
from lumen_pipeline.core.settings.sections import ModelSettings

REAL_AT_MOST, USUAL_AT_MOST = 1.0, 1.5  # times mem0
GROWTH_ALLOWANCE = 1.1  # ten times the messages may take eleven times as long


def warm_up(work: Path) -> None:
    """Download and compile what a first run would."""
    run(LUMEN, "demo", "--home", work / "demo")


def measure_real(work: Path, peer_python: Path, folder: Path) -> Iterator[Row]:
    user = json.loads((folder / "gold.json").read_text(encoding="utf-8"))["user"]
    yield from _against_peer(work, "real", folder / "history.jsonl", user, peer_python, REAL_AT_MOST)


def measure_generated(work: Path, peer_python: Path, usual: int, large: int) -> Generator[Row, None, float]:
    """Build the homes `usual` and `large` in the folder. Return the seconds of mem0's search."""
    history = write_history(work / "usual.jsonl", conversations(usual, 0))
    built, peer = yield from _against_peer(work, "usual", history, USER, peer_python, USUAL_AT_MOST)
    if large:
        whole = _build(write_history(work / "large.jsonl", conversations(large, 0)), USER, work / "large")
        yield _row(work / "large", whole, built.seconds, GROWTH_ALLOWANCE * large / usual)
    return float(peer["search_seconds"])


def _against_peer(
    work: Path, name: str, history: Path, user: str, peer_python: Path, at_most: float
) -> Generator[Row, None, tuple[Finished, dict[str, Any]]]:
    (asked := work / "questions.json").write_text(json.dumps(questions()), encoding="utf-8")
    script, model = Path(__file__).with_name("peer.py"), ModelSettings().embedding
    peer = run(peer_python, script, history, asked, work / f"mem0-{name}", model).report
    yield {"work": f"mem0, {name}", **peer}
    built = _build(history, user, work / name)
    yield _row(work / name, built, peer["seconds"], at_most)
    return built, peer


def _build(history: Path, user: str, home: Path) -> Finished:
    return run(LUMEN, "run", history, "--user", user, "--home", home, "--json")


def _row(home: Path, built: Finished, baseline: float, at_most: float) -> Row:
    row = compared(f"{home.name} build", built.seconds, baseline, at_most)
    return row | sizes(home) | peak_and_silence(built.usage) | {"stages": built.report["seconds"]}
