"""Write the built-in examples of `lumen tune`: `python -m training.tuning`. Run it after retraining.

The regression set is what the shipped stages make of the conversations and lives that training keeps back.
"""

import json
import random
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from lumen_pipeline.claims.contradict import find_conflicts
from lumen_pipeline.claims.extract import extract_claims
from lumen_pipeline.claims.neighbours import without_subject
from lumen_pipeline.claims.verify import verify_claims
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.suite import Models
from lumen_pipeline.reflection.tuning.built_in import ORDINARY, REGRESSION
from lumen_pipeline.reflection.tuning.cases import claim_cases, clash_cases
from lumen_pipeline.rows.claims import Claim, Grouping
from lumen_pipeline.rows.evidence import Message, Role
from lumen_pipeline.settings import Settings
from training.fitting import is_held_out
from training.lives import parse_life
from training.markup import Example, parse_example, read_blocks

USER, SAID_AT = "Nova", datetime(2026, 3, 11)
KEPT_BACK = 15  # per cent, as in training
LEAST_OVERLAP = 0.6
CLASHES = ("update", "direct")

Row = dict[str, Any]


def claim_rows(models: Models) -> Iterator[Row]:
    examples = {
        str(number): example
        for number, block in enumerate(read_blocks("conversations"))
        if (example := parse_example(block)).role != "assistant" and is_held_out(example.title or block, KEPT_BACK)
    }
    messages = [message for key, example in examples.items() for message in _messages(key, example)]
    extracted = extract_claims(messages, examples, models.tagger, USER)
    verdicts = verify_claims(extracted, messages, models.reader, USER)
    claims = [claim for claim, row in zip(extracted, verdicts, strict=True) if row.verdict == "verified"]
    cases = claim_cases(claims, verdicts, messages, models)
    for claim in claims:
        yield _row([claim], cases[claim.claim_id].sureness, not _is_marked(claim, examples[claim.message_key]))


def clash_rows(models: Models) -> Iterator[Row]:
    for subject, claims, labels in map(parse_life, read_blocks("lives")):
        if is_held_out(subject, KEPT_BACK):
            life = list(claims.values())
            apart = [Grouping(claim_id, claim_id) for claim_id in claims]
            conflicts = find_conflicts(life, apart, models.embedder, models.pairs, Settings().claims)
            for row, case in clash_cases(conflicts, life, models).items():
                ids = row.earlier_claim_id, row.later_claim_id
                yield _row([claims[each] for each in ids], case.sureness, labels.get(ids) not in CLASHES)


def _messages(key: str, example: Example) -> list[Message]:
    role: Role = "summary" if example.role == "summary" else "user"
    message = Message(key, key, key, key, "", 1, role, None, SAID_AT, False, example.text, example.title or None)
    before = replace(message, message_key=f"{key} before", position=0, role="assistant", text=example.previous)
    return [before, message] if example.previous else [message]


def _is_marked(claim: Claim, example: Example) -> bool:
    quote = set(range(claim.quote_start, claim.quote_end))
    marked = (set(range(span.start, span.end)) for span in example.spans)
    return any(len(quote & span) >= LEAST_OVERLAP * len(quote | span) for span in marked)


def _row(claims: list[Claim], sureness: float, wrong: bool) -> Row:
    return {"wrong": wrong, "sureness": sureness, "statements": [without_subject(claim) for claim in claims]}


def ordinary_rows(regression: dict[str, list[Row]]) -> dict[str, list[list[str]]]:
    """A sample of true claims and real clashes. Some lives retell a conversation, so any overlap rules one out."""
    tested = {text for row in regression["claims"] for text in row["statements"]}
    lives = [
        (subject, found, labels)
        for subject, found, labels in map(parse_life, read_blocks("lives"))
        if not is_held_out(subject, KEPT_BACK) and tested.isdisjoint(map(without_subject, found.values()))
    ]
    claims = [[without_subject(claim)] for _, found, _ in lives for claim in found.values()]
    clashes = [
        [without_subject(found[each]) for each in ids]
        for _, found, labels in lives
        for ids, label in labels.items()
        if label in CLASHES
    ]
    draw = random.Random(0).sample
    return {"claims": draw(claims, 800), "clashes": draw(clashes, 200)}


def write(path: Path, jobs: dict[str, list[Any]]) -> None:
    """A row a line, so that a change can be read."""
    lines = {job: ",\n".join(json.dumps(row, ensure_ascii=False) for row in rows) for job, rows in jobs.items()}
    body = ",\n".join(f'"{job}": [\n{rows}\n]' for job, rows in lines.items())
    path.write_text(f"{{\n{body}\n}}\n", encoding="utf-8")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        models = Models(Settings().models, ResultCache(Path(folder)))
        regression = {"claims": list(claim_rows(models)), "clashes": list(clash_rows(models))}
    write(REGRESSION, regression)
    write(ORDINARY, ordinary_rows(regression))


if __name__ == "__main__":
    main()
