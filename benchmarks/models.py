"""Measure the CPU time of each stage that runs a local model, through the shipped code and with an empty cache.

Prints one JSON line for loading the models, and one for each stage. `verdicts` is a hash of what the stage decided,
without its scores, so that two machines or two ways to run a model can be compared.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from benchmarks.inputs import message, read_lines
from benchmarks.whole_histories import DEVELOPMENT
from lumen_pipeline.claims.contradictions import find_conflicts
from lumen_pipeline.claims.deduplication import deduplicate
from lumen_pipeline.claims.extraction import extract_claims
from lumen_pipeline.claims.verification import verify_claims
from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.settings import Settings
from lumen_pipeline.core.times import to_utc
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.suite import Models
from lumen_pipeline.models.tagger import Passage
from lumen_pipeline.topics.embeddings import embed_summaries
from lumen_pipeline.topics.summaries import summarize


def read_messages(history: Path, conversations: int) -> list[Message]:
    return [
        message(row["id"], n, each["content"], to_utc(datetime.fromisoformat(each["timestamp"])), role=each["role"])
        for row in read_lines(history)[:conversations]
        for n, each in enumerate(row["messages"])
    ]


def load(models: Models) -> None:
    """Give each model one item, so that no stage is charged for imports and loading."""
    models.embedder.embed(["Hello"], [[]])
    passage = Passage("user", "", "", "Hello")
    models.screen.tag([passage], [False], [[]])
    models.tagger.tag([passage], [[]])
    models.writer.write(["Hello"], [[]])
    for classifier in (models.pairs, models.verifier):
        classifier.classify([("Hello", "Hello")], [[]])


def stages(messages: Sequence[Message], models: Models, settings: Settings) -> Iterator[tuple[str, list[Any]]]:
    """Run the stages in order, and yield each one's name and verdicts."""
    load(models)
    yield "loading", []
    yield "embeddings", [row.summary_id for row in embed_summaries(summarize(messages), models.embedder, messages)]
    claims = extract_claims(messages, [each.message_key for each in messages], models, settings.user)
    yield "extraction", [claim.statement for claim in claims]
    groupings = deduplicate(claims, models.embedder, models.pairs, settings.claims)
    yield "deduplication", list(groupings)
    verdicts = [row.verdict for row in verify_claims(claims, messages, models.verifier, settings.user)]
    yield "verification", list(verdicts)
    verified = [claim for claim, verdict in zip(claims, verdicts, strict=True) if verdict == "verified"]
    conflicts = find_conflicts(verified, groupings, models.embedder, models.pairs, settings.claims)
    yield "contradictions", [(row.earlier_claim_id, row.later_claim_id) for row in conflicts]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.models", description=__doc__)
    parser.add_argument("history", nargs="?", type=Path, default=DEVELOPMENT / "everyday/history.jsonl")
    parser.add_argument("--conversations", type=int, default=50, help="read only this many")
    args = parser.parse_args()
    messages, settings = read_messages(args.history, args.conversations), Settings()
    with tempfile.TemporaryDirectory() as folder:
        results = ResultCache(Path(folder))
        started, computed = time.process_time(), 0
        for stage, verdicts in stages(messages, Models(settings.models, results), settings):
            figures = {
                "model_calls": results.computed - computed,
                "cpu_seconds": round(time.process_time() - started, 1),
            }
            print(json.dumps({"stage": stage, **figures, "verdicts": content_hash(verdicts)}), flush=True)
            started, computed = time.process_time(), results.computed


if __name__ == "__main__":
    main()
