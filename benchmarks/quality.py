"""Measure what Lumen believes, through the shipped code and weights.

Prints one JSON line for each data set, then the calibration curve over the histories among them.
"""

import argparse
import json
import tempfile
import tomllib
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.calibration import Outcome, curve, outcomes
from benchmarks.clustering import measure_clinc
from benchmarks.relations import measure_longmemeval, measure_pairs
from benchmarks.scoring import Figures
from benchmarks.verification import measure_diasumfact, measure_locomo
from benchmarks.whole_histories import DEVELOPMENT, HELD_OUT, labelled_histories, measure_history
from lumen_pipeline.core.settings.sections import ModelSettings
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.suite import Models
from lumen_pipeline.query import Memory
from lumen_pipeline.store.home import Home

# Each public set's folder, and its measure. docs/reference/quality.md has their credits and layout.
PUBLIC = {
    "locomo": measure_locomo,
    "faithfulness": measure_diasumfact,
    "longmemeval": measure_longmemeval,
    "clinc150": measure_clinc,
}


def histories(public: Path | None = None) -> list[Path]:
    """Return the folders of the labelled histories: the repository's, and the real chats among the public sets."""
    return labelled_histories(DEVELOPMENT) + labelled_histories(HELD_OUT) + ([public / "real"] if public else [])


def home_for(folder: Path, work: Path, backend: str | None = None) -> Path:
    return work / (f"{folder.name} {backend}" if backend else folder.name)


def measures(work: Path, public: Path | None) -> dict[str, Callable[[], Figures]]:
    models = Models(ModelSettings(), ResultCache(work))
    found = {folder.name: partial(measure_history, folder, home_for(folder, work)) for folder in histories(public)}
    found["pairs"] = partial(measure_pairs, DEVELOPMENT / "pairs.jsonl", models)
    if public:
        found |= {name: partial(measure, public / name, models) for name, measure in PUBLIC.items()}
    return dict(found)


def llm_measures(work: Path, backend: str, settings: Path | None) -> dict[str, Callable[[], Figures]]:
    """The whole histories. The other sets put one built-in model to the test."""
    llm = tomllib.loads(settings.read_text(encoding="utf-8")).get("llm", {}) if settings else {}

    def measure(folder: Path) -> Figures:
        home = Home(home_for(folder, work, backend))
        home.edit_settings(lambda document: document.update(llm=llm | {"backend": backend}))
        figures = measure_history(folder, home.root)
        (usage,) = Memory(home).sql("SELECT count(*) AS llm_calls, round(sum(cost), 2) AS llm_cost FROM llm_usage")
        return figures | usage

    return {each.name: partial(measure, each) for each in histories()}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__)
    parser.add_argument("public", nargs="?", type=Path, help=f"a folder that holds real, {', '.join(PUBLIC)}")
    parser.add_argument("--only", nargs="+", metavar="SET", help="measure just these sets")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the homes and model results here")
    parser.add_argument(
        "--llm",
        choices=("anthropic", "local", "openai-compatible"),
        help="run the labelled histories with this back end",
    )
    parser.add_argument("--settings", type=Path, metavar="FILE", help="a lumen.toml, for its [llm] section")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = args.keep or Path(scratch)
        available = llm_measures(work, args.llm, args.settings) if args.llm else measures(work, args.public)
        if unknown := set(args.only or ()) - set(available):
            parser.error(f"no such set: {', '.join(sorted(unknown))}; there are {', '.join(available)}")
        folders = {folder.name: folder for folder in histories(args.public)}
        found: list[Outcome] = []
        for name in args.only or available:
            print(json.dumps({"set": name, **available[name]()}), flush=True)
            if folder := folders.get(name):
                found += outcomes(home_for(folder, work, args.llm), folder / "gold.json")
        for row in curve(found):
            print(json.dumps({"set": "calibration", **row}))


if __name__ == "__main__":
    main()
