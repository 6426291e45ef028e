"""Measure what Lumen believes, through the shipped code and weights. Prints one JSON line for each data set."""

import argparse
import json
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.clustering import measure_clinc
from benchmarks.relations import measure_longmemeval, measure_pairs
from benchmarks.scoring import Figures
from benchmarks.verification import measure_diasumfact, measure_locomo
from benchmarks.whole_histories import DEVELOPMENT, HELD_OUT, labelled_histories, measure_history
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.suite import Models
from lumen_pipeline.settings import ModelSettings

# Each public set's folder, and its measure. docs/quality.md credits the sets and gives their layout.
PUBLIC = {
    "locomo": measure_locomo,
    "faithfulness": measure_diasumfact,
    "longmemeval": measure_longmemeval,
    "clinc150": measure_clinc,
}


def measures(work: Path, public: Path | None) -> dict[str, Callable[[], Figures]]:
    models = Models(ModelSettings(), ResultCache(work))
    histories = labelled_histories(DEVELOPMENT) + labelled_histories(HELD_OUT)
    found = {folder.name: partial(measure_history, folder, work / folder.name) for folder in histories}
    found["pairs"] = partial(measure_pairs, DEVELOPMENT / "pairs.jsonl", models)
    if public:
        found |= {name: partial(measure, public / name, models) for name, measure in PUBLIC.items()}
    return dict(found)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__)
    parser.add_argument("public", nargs="?", type=Path, help=f"a folder that holds {', '.join(PUBLIC)}")
    parser.add_argument("--only", nargs="+", metavar="SET", help="measure just these sets")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the homes and model results here")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        available = measures(args.keep or Path(scratch), args.public)
        if unknown := set(args.only or ()) - set(available):
            parser.error(f"no such set: {', '.join(sorted(unknown))}; there are {', '.join(available)}")
        for name in args.only or available:
            print(json.dumps({"set": name, **available[name]()}), flush=True)


if __name__ == "__main__":
    main()
