"""Retrain the shipped weights, choose their thresholds and calibrate them: `python -m training PUBLIC [JOB...]`."""

import argparse
import random
from pathlib import Path

import torch

from lumen_pipeline.models.weights import Weights
from training.calibration import calibrate
from training.pairs import calibrate_pairs, train_pairs
from training.screen import train_screen
from training.sections import train_sections
from training.tagger import train_tagger
from training.verifier import train_verifier
from training.writer import train_writer

# Each job, with the weights that it writes.
JOBS = {
    "tagger": (train_tagger, "tagger"),
    "screen": (train_screen, "screen"),
    "writer": (train_writer, "writer"),
    "support": (train_verifier, "support"),
    "calibrate": (calibrate, "support"),
    "pairs": (lambda weights, _: train_pairs(weights), "pairs"),
    "sections": (lambda weights, _: train_sections(weights), "sections"),
    "calibrate-pairs": (lambda weights, _: calibrate_pairs(weights), "pairs"),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("public", type=Path, help="the folder of public training text; see training/data/README.md")
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of {', '.join(JOBS)}; all by default")
    parser.add_argument("--out", type=Path, default=Weights.folder, help="the folder to continue from and write to")
    args = parser.parse_args()
    if unknown := set(args.jobs) - set(JOBS):
        parser.error(f"no such job: {', '.join(sorted(unknown))}")
    if not (args.public / "chats").is_dir():
        parser.error(f"{args.public} has no folder `chats`: training/data/README.md lists what it must hold")
    torch.set_flush_denormal(True)  # tiny gradients would otherwise slow the CPU severalfold
    for job in args.jobs or JOBS:
        train, name = JOBS[job]
        random.seed(0)
        torch.manual_seed(0)
        print(f"Training {job}", flush=True)
        train(Weights(name, args.out), args.public)


if __name__ == "__main__":
    main()
