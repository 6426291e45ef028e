"""The verifier on statements that Lumen did not write: LoCoMo's observations and DiaSumFact's summary sentences."""

import re
from datetime import datetime
from pathlib import Path

from benchmarks.inputs import claim_on, message, read_lines
from benchmarks.scoring import Figures, share
from lumen_pipeline.claims.verification import verify_claims, write_premise
from lumen_pipeline.core.settings import DEFAULT_USER
from lumen_pipeline.core.times import to_utc
from lumen_pipeline.models.suite import Models


def measure_locomo(folder: Path, models: Models) -> Figures:
    """Both passes. Swapping changes only the statement, so the claim's speaker field gives nothing away."""
    true, swapped = [], []
    for chat in sorted(folder.glob("conv-*")):
        turns = {
            turn["id"]: message(
                f"{chat.name} {session['id']}",
                position,
                turn["content"],
                to_utc(datetime.fromisoformat(turn["timestamp"])),
                turn["name"],
            )
            for session in read_lines(chat / "history.jsonl")
            for position, turn in enumerate(session["messages"])
        }
        names = sorted({turn.voice(DEFAULT_USER) for turn in turns.values()})
        rows = read_lines(chat / "observations.jsonl")
        for verdicts, statements in (
            (true, [row["statement"] for row in rows]),
            (swapped, [_swap(row["statement"], *names) for row in rows]),
        ):
            claims = [claim_on(turns[row["message"]], text) for row, text in zip(rows, statements, strict=True)]
            verdicts += [
                each.verdict for each in verify_claims(claims, list(turns.values()), models.verifier, DEFAULT_USER)
            ]
    return {
        "observations": len(true),
        "true_verified": share(verdict == "verified" for verdict in true),
        "swapped_refused": share(verdict != "verified" for verdict in swapped),
    }


def measure_diasumfact(folder: Path, models: Models) -> Figures:
    """The second pass alone, at its shipped threshold: these sentences have no quote for the first to check."""
    rows = [row for row in read_lines(folder / "diasumfact.jsonl") if row["dataset"] == "SAMSum"]
    pairs = [
        (write_premise([line.partition(": ")[::2] for line in row["utterances"]]), row["sentence"]) for row in rows
    ]
    threshold = models.verifier.threshold("verified")
    verified = [chances["verified"] >= threshold for chances in models.verifier.classify(pairs, [[] for _ in pairs])]
    kept = share(said for row, said in zip(rows, verified, strict=True) if row["faithful"])
    refused = share(not said for row, said in zip(rows, verified, strict=True) if not row["faithful"])
    return {"faithful_verified": kept, "faulty_refused": refused, "balanced_accuracy": round((kept + refused) / 2, 3)}


def _swap(statement: str, first: str, second: str) -> str:
    other = {first: second, second: first}
    return re.sub(rf"\b(?:{re.escape(first)}|{re.escape(second)})\b", lambda match: other[match[0]], statement)
