"""Time Lumen beside its baselines, on the default models. Prints one JSON line for each piece of work."""

import argparse
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed.builds import measure_generated, measure_real, warm_up
from benchmarks.speed.first_import import measure_import
from benchmarks.speed.history import LARGE, USUAL
from benchmarks.speed.homes import measure_homes
from benchmarks.speed.rows import Row


def measure(args: argparse.Namespace, work: Path, copies: Path) -> Iterator[Row]:
    """Build in the folder `work`, and time the rest on `copies`."""
    homes, peer_search = args.homes, None
    if args.mem0:
        warm_up(work)
        if args.real:
            yield from measure_real(work, args.mem0, args.real)
        if args.usual:
            peer_search = yield from measure_generated(work, args.mem0, args.usual, 0 if homes else args.large)
            homes = homes or [work / "usual", *([work / "large"] if args.large else [])]
    if homes:
        yield from measure_homes(copies, homes[0], homes[1] if len(homes) > 1 else None, peer_search)
    if args.first_import:
        yield from measure_import(work, args.first_import, args.waves)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    add = parser.add_argument
    add("--mem0", type=Path, metavar="PYTHON", help="build fresh homes, against the mem0ai that this Python has")
    add("--real", type=Path, metavar="FOLDER", help="also build real chats: a folder with history.jsonl and gold.json")
    add("--usual", type=int, default=USUAL, metavar="MESSAGES", help="0 leaves both generated homes out")
    add("--large", type=int, default=LARGE, metavar="MESSAGES", help="0 leaves the large home out")
    add(
        "--homes",
        type=Path,
        nargs="+",
        metavar="HOME",
        help="a usual home, and a large one for the nights: time copies of these, and build no large home",
    )
    add("--first-import", type=int, metavar="MESSAGES", help="time an import of so many long messages")
    add("--waves", type=int, help="stop that import once it has published so often")
    add("--keep", type=Path, metavar="FOLDER", help="keep the histories and homes here; a first import in it goes on")
    args = parser.parse_args()
    if not (args.mem0 or args.first_import or args.homes):
        parser.error("give --mem0, --homes or --first-import")
    if args.real and not args.mem0:
        parser.error("--real goes with --mem0")
    if len(args.homes or ()) > 2:
        parser.error("--homes takes a usual home and at most one large one")
    needed = [args.real / name for name in ("history.jsonl", "gold.json") if args.real]
    to_be_built = args.keep / "usual" if args.mem0 and args.keep else None
    for path in [*needed, *(home / "lumen.duckdb" for home in args.homes or () if home != to_be_built)]:
        if not path.is_file():
            parser.error(f"{path}: no such file")
    if args.mem0 and args.keep and args.keep.exists():
        parser.error(f"{args.keep} exists, and the homes must be fresh")
    return args


def main() -> None:
    args = parse_arguments()
    with tempfile.TemporaryDirectory() as scratch:
        work = args.keep or Path(scratch, "built")
        work.mkdir(parents=True, exist_ok=True)
        for row in measure(args, work, Path(scratch)):
            print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()
