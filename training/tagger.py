"""Train the span tagger: its head on the frozen encoder, then head and adapters together."""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from lumen_pipeline.models.encoder import batches, padded
from lumen_pipeline.models.tagger_decoding import predict
from lumen_pipeline.models.tagger_network import TaggerNetwork
from lumen_pipeline.models.weights import Weights
from training.fitting import DATA, best_threshold, fit, is_held_out, save
from training.markup import blocks, parse_example
from training.span_labels import IGNORED, Labelled, label, normal_phrase
from training.variation import vary

RAREST_PHRASE = 4
# Each output's share of the loss, for each labelled word. Rare labels get more.
SHARES = {"segment": 2, "dropped": 1, "phrase": 2, "first": 2, "last": 2, "name": 1, "case": 0.5}
SHARES |= {"frame": 0.15, "kind": 0.1, "change": 0.15}
SAME_SPAN = 0.7  # of the union of two spans


def train_tagger(weights: Weights, head_epochs: int, epochs: int) -> None:
    marked = [block for path in sorted((DATA / "spans").glob("*.txt")) for block in blocks(path)]
    examples = [parse_example(block) for block in marked]
    counts = Counter(normal_phrase(edit.phrase) for each in examples for span in each.spans for edit in span.edits)
    phrases = ["", *sorted(phrase for phrase, count in counts.items() if phrase and count >= RAREST_PHRASE)]
    held_out = [label(each, each.text, phrases) for each in examples if is_held_out(each.text)]
    taught = [block for block, each in zip(marked, examples, strict=True) if not is_held_out(each.text)]
    network = TaggerNetwork(phrases).eval()
    rows = [label(*vary(block), phrases) for block in taught]
    lengths = [len(row.layout.ids) for row in rows]
    features = _frozen_features(network, rows) if head_epochs else {}

    def head_loss(batch: list[int], _: int) -> Tensor:
        stacked = torch.nn.utils.rnn.pad_sequence([features[i] for i in batch], batch_first=True)
        return _loss(network, [rows[i] for i in batch], stacked.float())

    def full_loss(batch: list[int], _: int) -> Tensor:
        return _loss(network, [label(*vary(taught[i]), phrases) for i in batch], None)

    def report() -> str:
        return str(calibrate(network, held_out, beta=1))

    fit(network, [(network.head, 2e-3)], head_epochs, lengths, head_loss, lambda: "frozen encoder", budget=900)
    print(report(), flush=True)
    fit(network, [(network.head, 7e-4), (network.encoder, 1.5e-3)], epochs, lengths, full_loss, report, budget=800)
    threshold, figures = calibrate(network, held_out, beta=1)
    card = {"examples": len(examples), "thresholds": {"keep": threshold}, "held_out": figures, "phrases": phrases}
    save(weights, network, card)


def calibrate(network: TaggerNetwork, rows: Sequence[Labelled], beta: float) -> tuple[float, dict[str, float]]:
    scored = []
    for row, tags in zip(rows, predict(network, [row.passage for row in rows]), strict=True):
        for span in tags.spans:
            start, end = span.words[0].start, span.words[-1].end
            shared = (
                (min(end, true.end) - max(start, true.start)) / (max(end, true.end) - min(start, true.start))
                for true in row.example.spans
            )
            scored.append((span.score, max(shared, default=0) >= SAME_SPAN))
    return best_threshold(scored, sum(len(row.example.spans) for row in rows), beta)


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
