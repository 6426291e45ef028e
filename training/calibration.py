"""Fit the weights by which the models' probabilities become a claim's certainty, on the conversations kept back."""

import json
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from sklearn.linear_model import LogisticRegression

from lumen_pipeline.claims.context import turns_of
from lumen_pipeline.claims.extract import propose
from lumen_pipeline.claims.grounding import check_grounding
from lumen_pipeline.claims.language import is_function_word
from lumen_pipeline.claims.premise import premise_for
from lumen_pipeline.language.relative_dates import resolve_dates
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.calibration import log_odds
from lumen_pipeline.models.suite import Models
from lumen_pipeline.models.weights import Weights
from lumen_pipeline.rows.claims import Claim
from lumen_pipeline.settings import ModelSettings
from training.examples import marked_messages, read_conversations
from training.markup import SPEAKER, Turn

CERTAIN = 0.6  # the certainty from which a claim is believed
SHARED_WORDS = 0.5


def calibrate(weights: Weights, public: Path) -> None:
    """One regression on all four probabilities. The writer's card gets the extractor's part of it."""
    held_out = read_conversations(public, held_out=True)
    messages, marked = marked_messages(held_out["chats"] + held_out["public"])
    turns = turns_of(messages)
    with tempfile.TemporaryDirectory() as folder:
        models = Models(ModelSettings(), ResultCache(Path(folder)), weights.folder)
        proposals = [
            each
            for each in propose(messages, marked, models, SPEAKER)
            if not check_grounding(each.claim, turns[each.claim.message_key], {SPEAKER}, SPEAKER)
        ]
        claims = [each.claim for each in proposals]
        pairs = [(premise_for(claim, turns[claim.message_key], SPEAKER), claim.statement) for claim in claims]
        readings = models.reader.classify(pairs, [[] for _ in pairs])
    features = [[*map(log_odds, (*a.chances, b["verified"]))] for a, b in zip(proposals, readings, strict=True)]
    right = [is_right(claim, marked[claim.message_key]) for claim in claims]
    fitted = LogisticRegression().fit(features, right)
    *extractor, verifier = map(float, fitted.coef_[0])
    usual = verifier * log_odds(0.9)  # so that the extractor's score is the certainty at an ordinary support
    _update(models.writer.weights, [fitted.intercept_[0] + usual, *extractor], {})
    _update(models.reader.weights, [-usual, 1, verifier], {"certain": CERTAIN})
    print(f"{sum(right)} of {len(right)} proposals are right; weights {fitted.coef_[0].round(2)}")


def is_right(claim: Claim, turn: Turn) -> bool:
    """Whether it lies on labelled claims, and half of its words are in their statements."""
    told = " ".join(span.statement for span in turn.spans if span.meets(claim.quote_start, claim.quote_end))
    found = _stems(claim.statement) - _stems(f"{SPEAKER} {claim.subject} project")
    true = _stems(resolve_dates(told, claim.said_at.date(), ahead=claim.frame == "plan"))
    return bool(told) and len(found & true) >= SHARED_WORDS * len(found)


def _stems(text: str) -> set[str]:
    return {word[:4] for word in re.findall(r"\w\w+", text.lower()) if not is_function_word(word)}


def _update(weights: Weights, calibration: Sequence[float], thresholds: dict[str, float]) -> None:
    card = weights.card | {"calibration": [round(float(each), 3) for each in calibration]}
    if thresholds:
        card["thresholds"] |= thresholds
    weights.tensors.with_suffix(".json").write_text(json.dumps(card, indent=1) + "\n", encoding="utf-8")
