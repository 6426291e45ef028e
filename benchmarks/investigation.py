"""How often investigation proposes an answer from the memory, and how often that cites the right message."""

import argparse
import json
import tempfile
from pathlib import Path

from benchmarks.recall import CLOCK, run_pipeline
from lumen_pipeline.core.settings import DEFAULT_USER
from lumen_pipeline.query import Memory
from lumen_pipeline.reflection.questions.rows import Question
from lumen_pipeline.reflection.research.service import recall_answer


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.investigation", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds history.jsonl, and gold.json with questions")
    parser.add_argument("--home", type=Path, help="keep the home here, and use it if it is there")
    args = parser.parse_args()
    gold = json.loads((args.folder / "gold.json").read_text(encoding="utf-8"))
    user = gold.get("user") or DEFAULT_USER
    right: dict[str, list[bool]] = {"close": [], "perhaps": []}
    with tempfile.TemporaryDirectory() as scratch:
        memory = Memory(args.home or scratch, clock=lambda: CLOCK)
        if not memory.home.database.exists():
            run_pipeline(args.folder / "history.jsonl", memory.home.root, user)
        for item in gold["questions"]:
            question = Question(question_id="", text=item["question"], kind="own", raised_at=CLOCK)
            if found := recall_answer(question, memory, user, ()):
                cites = not set(item["evidence"]).isdisjoint(found.hit.message_ids)
                right["close" if found.answers else "perhaps"].append(cites)
    figures = {name: {"proposed": len(marks), "cite_the_evidence": sum(marks)} for name, marks in right.items()}
    print(json.dumps({"questions": len(gold["questions"]), **figures}))


if __name__ == "__main__":
    main()
