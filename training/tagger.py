"""Train the span tagger: its head on the frozen encoder, then head and adapters, then both on whole histories."""

import random
import re
from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from lumen_pipeline.claims.edits import apply_edits
from lumen_pipeline.models.encoder import padded
from lumen_pipeline.models.tagger_decoding import predict
from lumen_pipeline.models.tagger_network import TaggerNetwork
from lumen_pipeline.models.weights import Weights
from training.fitting import RememberingEncoder, batches, best_threshold, fit, is_held_out, save
from training.markup import parse_example, read_blocks
from training.span_labels import IGNORED, Labelled, label, normal_phrase
from training.variation import vary

HEAD_EPOCHS, EPOCHS, FINISHING_EPOCHS = 3, 5, 3
REPLAYED = 0.25  # of the single examples, while finishing, so that summaries and rare voices are not forgotten
RAREST_PHRASE = 4
# Each output's share of the loss, for each labelled word. Rare labels get more.
SHARES = {"segment": 2, "dropped": 1, "phrase": 3, "first": 3, "last": 3, "name": 1, "case": 0.5}
SHARES |= {"frame": 0.15, "kind": 0.1, "change": 0.15}
SAME_WORDS = 0.65
RECALL_WEIGHT = 1.4  # the verifier still sifts what the tagger keeps


def train_tagger(weights: Weights) -> None:
    marked = read_blocks("spans")
    edits = (edit for block in marked for span in parse_example(block).spans for edit in span.edits)
    counts = Counter(normal_phrase(edit.phrase) for edit in edits)
    phrases = ["", *sorted(phrase for phrase, count in counts.items() if phrase and count >= RAREST_PHRASE)]
    lessons = Lessons(phrases, marked, [block for block in marked if is_held_out(parse_example(block).text)])
    lessons.warm_up()
    lessons.teach(EPOCHS, head_rate=7e-4, adapter_rate=1.5e-3)
    lessons.save(weights)


def finish_tagger(weights: Weights) -> None:
    """Go on from the saved tagger with the whole histories, which are closest to real input and set the threshold."""
    turns = read_blocks("conversations")
    singles = [block for block in read_blocks("spans") if not is_held_out(parse_example(block).text)]
    replayed = random.sample(singles, round(REPLAYED * len(singles)))
    kept_back = [block for block in turns if is_held_out(parse_example(block).title or block, 15)]
    lessons = Lessons(weights.card["phrases"], turns + replayed, kept_back)
    weights.load_into(lessons.network)
    print(f"before: {lessons.calibrate()}", flush=True)
    lessons.teach(FINISHING_EPOCHS, head_rate=3e-4, adapter_rate=7e-4)
    first = {name: tensor.clone() for name, tensor in lessons.network.state_dict().items()}
    lessons.teach(FINISHING_EPOCHS, head_rate=3e-4, adapter_rate=7e-4)
    # The mean of two rounds finds more than either, at the same precision.
    second = lessons.network.state_dict()
    lessons.network.load_state_dict({name: (first[name] + second[name]) / 2 for name in first})
    lessons.save(weights)


class Lessons:
    def __init__(self, phrases: Sequence[str], marked: Sequence[str], kept_back: Sequence[str]) -> None:
        self.network = TaggerNetwork(phrases)
        self.network.encoder = RememberingEncoder(self.network.encoder)
        self.network.eval()
        self.held_out = [label(each, each.text, phrases) for each in map(parse_example, kept_back)]
        self.taught = [block for block in marked if block not in kept_back]
        self.advice = [each.text for each in map(parse_example, marked) if each.role == "assistant"]
        self.rows = [self._varied(index) for index in range(len(self.taught))]
        self.lengths = [len(row.layout.ids) for row in self.rows]

    def warm_up(self) -> None:
        """Train the head alone, so that its first random gradients do not reach the adapters."""
        features = {}
        with torch.no_grad():
            for batch in batches(self.lengths):
                found = self.network.features([self.rows[i].layout for i in batch])
                features |= {
                    i: row[: len(self.rows[i].layout.words)].half() for i, row in zip(batch, found, strict=True)
                }

        def loss(batch: list[int]) -> Tensor:
            stacked = torch.nn.utils.rnn.pad_sequence([features[i] for i in batch], batch_first=True)
            return self._loss([self.rows[i] for i in batch], stacked.float())

        fit(self.network, [(self.network.head, 2e-3)], HEAD_EPOCHS, self.lengths, loss, lambda: "head only", budget=900)

    def teach(self, epochs: int, head_rate: float, adapter_rate: float) -> None:
        def loss(batch: list[int]) -> Tensor:
            return self._loss([self._varied(i) for i in batch], None)

        rates = [(self.network.head, head_rate), (self.network.encoder, adapter_rate)]
        fit(self.network, rates, epochs, self.lengths, loss, lambda: str(self.calibrate()), budget=800)

    def calibrate(self) -> tuple[float, dict[str, float]]:
        """A span is right if, once edited, it has nearly the words of a marked claim."""
        scored = []
        for row, tags in zip(self.held_out, predict(self.network, [row.passage for row in self.held_out]), strict=True):
            marked = [_words(row.example.statement(span)) for span in row.example.spans]
            for span in tags.spans:
                found = _words(apply_edits(span, row.passage))
                scored.append((span.score, any(len(found & true) >= SAME_WORDS * len(found | true) for true in marked)))
        return best_threshold(scored, sum(len(row.example.spans) for row in self.held_out), RECALL_WEIGHT)

    def save(self, weights: Weights) -> None:
        threshold, figures = self.calibrate()
        card = {"thresholds": {"keep": threshold}, "held_out": figures, "phrases": self.network.phrases}
        save(weights, self.network, card)

    def _varied(self, index: int) -> Labelled:
        return label(*vary(self.taught[index], self.advice), self.network.phrases)

    def _loss(self, rows: Sequence[Labelled], features: Tensor | None) -> Tensor:
        logits = self.network([row.layout for row in rows], features)
        total = torch.zeros(())
        for name, share in SHARES.items():
            targets, _ = padded([row.labels[name] for row in rows], IGNORED)
            total += share * functional.cross_entropy(logits[name].flatten(0, 1), targets.flatten(), reduction="sum")
        return total / sum(len(row.layout.words) for row in rows)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
