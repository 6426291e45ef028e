"""Build the large home with rules in place of the tagger, the writer, the verifier and the pair model.

That takes about a tenth of the time. The home has about as many claims as the models would find, and real
embeddings and topics. The rules' answers are cached as the models' own, so a later `lumen run` pays only for new text,
as on any home. Such a home shows what size costs. It says nothing of a first build's time, or of quality.
"""

import argparse
import json
import random
import re
from pathlib import Path
from unittest.mock import patch

from benchmarks.speed.history import LARGE, USER, conversations, write_history
from lumen_pipeline import cli
from lumen_pipeline.claims.third_person import speaks_of_self, to_third_person
from lumen_pipeline.models.classifier import PairClassifier
from lumen_pipeline.models.tagger import TAGS, Passage, Span, Stretch, Tagger, Tags
from lumen_pipeline.models.writer import DRAFT, Draft, Writer

SENTENCE = re.compile(r"\w[^.!?\n]{15,160}(?=[.!\n]|$)")
PROMPT_END = re.compile(r"Fact for (?P<name>\w+) in: (?P<quote>.*)$")
FACT_SHARE = {True: 1.0, False: 0.6}  # of the sentences, by whether they are in the first person
FRAMES = {"situation": 40, "preference": 20, "project": 15, "event": 10, "plan": 8, "permanent": 7}
RELATIONS = {"compatible": 975, "update": 15, "direct": 5, "nuance": 5}
SAME_WORDS = 0.8


def _tag(_: Tagger, passages: list[Passage]) -> list[bytes]:
    return [TAGS.dump_json(_tags(passage.text)) for passage in passages]


def _tags(text: str) -> Tags:
    rng = random.Random(text)
    facts = [each for each in SENTENCE.finditer(text) if rng.random() < FACT_SHARE[speaks_of_self(each[0])]]
    spans = (Span(*each.span(), _draw(FRAMES, rng), "factual", False, 0.9) for each in facts)
    return Tags(tuple(spans), (Stretch(0, len(text), "own"),), (), None)


def _write(_: Writer, prompts: list[str]) -> list[bytes]:
    return [DRAFT.dump_json(Draft(0.95, _sentence(*PROMPT_END.search(each).groups()), 0.95)) for each in prompts]


def _sentence(name: str, quote: str) -> str:
    return f"{to_third_person(quote, name)}." if speaks_of_self(quote) else f"{name} finds that {quote}."


def _classify(model: PairClassifier, pairs: list[tuple[str, str]]) -> list[bytes]:
    labels = model.weights.card["labels"]
    chosen = ("verified" if "verified" in labels else _relation(*pair) for pair in pairs)
    return [json.dumps([float(label == each) for label in labels]).encode() for each in chosen]


def _relation(first: str, second: str) -> str:
    ours, theirs = set(first.lower().split()), set(second.lower().split())
    if len(ours & theirs) >= SAME_WORDS * len(ours | theirs):
        return "same"
    return _draw(RELATIONS, random.Random(first + second))


def _draw(weights: dict[str, int], rng: random.Random) -> str:
    return rng.choices([*weights], [*weights.values()])[0]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed.stand_ins", description=__doc__)
    parser.add_argument("home", type=Path, help="a new folder; the history is written beside it")
    parser.add_argument("--messages", type=int, default=LARGE)
    args = parser.parse_args()
    history = write_history(args.home.with_suffix(".jsonl"), conversations(args.messages, 0))
    with (
        patch.object(Tagger, "_compute", _tag),
        patch.object(Writer, "_compute", _write),
        patch.object(PairClassifier, "_compute", _classify),
    ):
        cli.main(["run", str(history), "--user", USER, "--home", str(args.home)])


if __name__ == "__main__":
    main()
