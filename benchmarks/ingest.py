"""Memory and time of ingesting a large export, beside a smaller one to show how they grow.

    python -m benchmarks.ingest [--megabytes 100 1000] [--folder DIR]

The export has ChatGPT's shape. Its messages are sentences drawn from the development histories.
"""

import argparse
import json
import random
import re
import resource
import sys
import tempfile
import time
import uuid
import zipfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from lumen_pipeline.core.times import utc_now
from lumen_pipeline.sources.registry import add_source
from lumen_pipeline.sources.scan import scan
from lumen_pipeline.store.home import Home

DEVELOPMENT = Path(__file__).parent / "development"
FIRST_SECOND, SECONDS = 1_700_000_000, 3 * 365 * 86_400
SENTENCES_PER_MESSAGE = {"user": (1, 5), "assistant": (5, 40)}


def sentences() -> list[str]:
    paths = (DEVELOPMENT / name / "history.jsonl" for name in ("engineer", "worklog"))
    lines = (line for path in paths for line in path.read_bytes().splitlines())
    texts = (message["content"] for line in lines for message in json.loads(line).get("messages", ()))
    return [sentence for text in texts for sentence in re.split(r"(?<=[.!?]) ", text)]


def conversation(pool: list[str], rng: random.Random) -> dict[str, object]:
    identifier, *nodes = (str(uuid.UUID(int=rng.getrandbits(128))) for _ in range(1 + 2 * rng.randint(1, 12)))
    start, mapping = FIRST_SECOND + rng.random() * SECONDS, {}
    for place, node in enumerate(nodes):
        role = "assistant" if place % 2 else "user"
        text = " ".join(rng.choices(pool, k=rng.randint(*SENTENCES_PER_MESSAGE[role])))
        message = {
            "id": node,
            "author": {"role": role, "name": None, "metadata": {}},
            "create_time": start + 60 * place,
            "content": {"content_type": "text", "parts": [text]},
            "status": "finished_successfully",
            "metadata": {},
            "recipient": "all",
        }
        mapping[node] = {"id": node, "message": message, "parent": nodes[place - 1] if place else None}
    return {"id": identifier, "title": "A chat", "create_time": start, "mapping": mapping, "current_node": nodes[-1]}


def write_export(path: Path, megabytes: int) -> None:
    """One array on one line, in a zip, as the real one is."""
    pool, rng, written = sentences(), random.Random(0), 0
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("conversations.json", "w", force_zip64=True) as file,
    ):
        while written < megabytes * 1_000_000:
            written += file.write((b", " if written else b"[") + json.dumps(conversation(pool, rng)).encode())
        file.write(b"]")


def ingest(export: Path, root: Path) -> dict[str, float]:
    home, started = Home.locate(root), time.process_time()
    add_source(home, export)
    report = scan(home, utc_now())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {"messages": report.messages_added, "cpu_seconds": time.process_time() - started, "peak_mb": peak / 1e6}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--megabytes", type=int, nargs="+", default=[100, 1000], help="sizes of the unpacked JSON")
    parser.add_argument("--folder", type=Path, help="where the temporary files go")
    options = parser.parse_args()
    first_rate = None
    for megabytes in options.megabytes:
        # A process for each size, so that each has a peak of its own.
        with (
            tempfile.TemporaryDirectory(dir=options.folder) as folder,
            ProcessPoolExecutor(1, get_context("spawn")) as worker,
        ):
            write_export(export := Path(folder, "export.zip"), megabytes)
            figures = worker.submit(ingest, export, Path(folder, "home")).result()
        rate = figures["cpu_seconds"] / megabytes
        first_rate = first_rate or rate
        figures = {"megabytes": megabytes, **figures, "cpu_per_mb_against_first": rate / first_rate}
        print(json.dumps({name: round(value, 2) for name, value in figures.items()}), flush=True)


if __name__ == "__main__":
    main()
