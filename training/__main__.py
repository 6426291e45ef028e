"""Retrain the shipped weights and choose their thresholds: `python -m training [JOB...]`."""

import argparse
import random
from pathlib import Path

import torch

from lumen_pipeline.models.weights import Weights
from training.classifiers import train_pairs, train_support
from training.tagger import train_tagger

# Each job, with its epochs on the frozen encoder and its epochs with adapters.
JOBS = {"tagger": (train_tagger, 3, 4), "pairs": (train_pairs, 10, 3), "support": (train_support, 10, 3)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of {', '.join(JOBS)}; all by default")
    parser.add_argument("--out", type=Path, default=Weights.folder, help="the folder to write to")
    parser.add_argument("--head-epochs", type=int, help="epochs on the frozen encoder")
    parser.add_argument("--epochs", type=int, help="epochs with adapters")
    args = parser.parse_args()
    if unknown := set(args.jobs) - set(JOBS):
        parser.error(f"no such job: {', '.join(sorted(unknown))}")
    torch.set_flush_denormal(True)  # tiny gradients would otherwise slow the CPU severalfold
    for name in args.jobs or JOBS:
        train, head_epochs, epochs = JOBS[name]
        random.seed(0)
        torch.manual_seed(0)
        print(f"Training {name}", flush=True)
        train(
            Weights(name, args.out),
            head_epochs if args.head_epochs is None else args.head_epochs,
            epochs if args.epochs is None else args.epochs,
        )


main()
