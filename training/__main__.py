"""Retrain the shipped weights and choose their thresholds: `python -m training [JOB...]`."""

import argparse
import random
from pathlib import Path

import torch

from lumen_pipeline.models.weights import Weights
from training.classifiers import harden_pairs, refine_support, train_pairs, train_support
from training.tagger import finish_tagger, train_tagger

# Each job, with the weights that it writes.
JOBS = {
    "tagger": (train_tagger, "tagger"),
    "finish": (finish_tagger, "tagger"),
    "pairs": (train_pairs, "pairs"),
    "harden": (harden_pairs, "pairs"),
    "support": (train_support, "support"),
    "refine": (refine_support, "support"),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of {', '.join(JOBS)}; all by default")
    parser.add_argument("--out", type=Path, default=Weights.folder, help="the folder to write to")
    args = parser.parse_args()
    if unknown := set(args.jobs) - set(JOBS):
        parser.error(f"no such job: {', '.join(sorted(unknown))}")
    torch.set_flush_denormal(True)  # tiny gradients would otherwise slow the CPU severalfold
    for job in args.jobs or JOBS:
        train, name = JOBS[job]
        random.seed(0)
        torch.manual_seed(0)
        print(f"Training {job}", flush=True)
        train(Weights(name, args.out))


if __name__ == "__main__":
    main()
