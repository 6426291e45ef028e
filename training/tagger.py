"""Train the span tagger: its head on the frozen encoder, then head and adapters together."""

import re
from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from lumen_pipeline.claims.statement import apply_edits
from lumen_pipeline.models.encoder import batches, padded
from lumen_pipeline.models.tagger_decoding import predict
from lumen_pipeline.models.tagger_network import TaggerNetwork
from lumen_pipeline.models.weights import Weights
from training.fitting import RememberingEncoder, best_threshold, fit, is_held_out, save
from training.markup import parse_example, read_blocks
from training.span_labels import IGNORED, Labelled, label, normal_phrase
from training.variation import vary

RAREST_PHRASE = 4
# Each output's share of the loss, for each labelled word. Rare labels get more.
SHARES = {"segment": 2, "dropped": 1, "phrase": 3, "first": 3, "last": 3, "name": 1, "case": 0.5}
SHARES |= {"frame": 0.15, "kind": 0.1, "change": 0.15}
SAME_WORDS = 0.8


def train_tagger(weights: Weights, head_epochs: int, epochs: int) -> None:
    marked = read_blocks("spans")
    examples = [parse_example(block) for block in marked]
    counts = Counter(normal_phrase(edit.phrase) for each in examples for span in each.spans for edit in span.edits)
    phrases = ["", *sorted(phrase for phrase, count in counts.items() if phrase and count >= RAREST_PHRASE)]
    held_out = [label(each, each.text, phrases) for each in examples if is_held_out(each.text)]
    taught = [block for block, each in zip(marked, examples, strict=True) if not is_held_out(each.text)]
    advice = [each.text for each in examples if each.role == "assistant"]
    network = TaggerNetwork(phrases)
    network.encoder = RememberingEncoder(network.encoder.depth)
    network.eval()
    rows = [label(*vary(block, advice), phrases) for block in taught]
    lengths = [len(row.layout.ids) for row in rows]
    features = _frozen_features(network, rows) if head_epochs else {}

    def head_loss(batch: list[int], _: int) -> Tensor:
        stacked = torch.nn.utils.rnn.pad_sequence([features[i] for i in batch], batch_first=True)
        return _loss(network, [rows[i] for i in batch], stacked.float())

    def full_loss(batch: list[int], _: int) -> Tensor:
        return _loss(network, [label(*vary(taught[i], advice), phrases) for i in batch], None)

    def report() -> str:
        return str(calibrate(network, held_out))

    fit(network, [(network.head, 2e-3)], head_epochs, lengths, head_loss, lambda: "frozen encoder", budget=900)
    print(report(), flush=True)
    fit(network, [(network.head, 7e-4), (network.encoder, 1.5e-3)], epochs, lengths, full_loss, report, budget=800)
    threshold, figures = calibrate(network, held_out)
    card = {"examples": len(examples), "thresholds": {"keep": threshold}, "held_out": figures, "phrases": phrases}
    save(weights, network, card)


def calibrate(network: TaggerNetwork, rows: Sequence[Labelled]) -> tuple[float, dict[str, float]]:
    """A span is right if, once edited, it has nearly the words of a marked claim."""
    scored = []
    for row, tags in zip(rows, predict(network, [row.passage for row in rows]), strict=True):
        marked = [_words(row.example.statement(span)) for span in row.example.spans]
        for span in tags.spans:
            found = _words(apply_edits(span, row.passage))
            scored.append((span.score, any(len(found & true) >= SAME_WORDS * len(found | true) for true in marked)))
    return best_threshold(scored, sum(len(row.example.spans) for row in rows), beta=0.6)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


@torch.no_grad()
def _frozen_features(network: TaggerNetwork, rows: Sequence[Labelled]) -> dict[int, Tensor]:
    features = {}
    for batch in batches([len(row.layout.ids) for row in rows]):
        for index, values in zip(batch, network.features([rows[i].layout for i in batch]), strict=True):
            features[index] = values[: len(rows[index].layout.words)].half()
    return features


def _loss(network: TaggerNetwork, rows: Sequence[Labelled], features: Tensor | None) -> Tensor:
    logits = network([row.layout for row in rows], features)
    total = torch.zeros(())
    for name, share in SHARES.items():
        targets, _ = padded([row.labels[name] for row in rows], IGNORED)
        total = total + share * functional.cross_entropy(logits[name].flatten(0, 1), targets.flatten(), reduction="sum")
    return total / sum(len(row.layout.words) for row in rows)
