"""Train the tagger on voices, facts and project names."""

import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from lumen_pipeline.claims.third_person import speaks_of_self
from lumen_pipeline.models.encoder import TaggerNetwork
from lumen_pipeline.models.runtime import padded
from lumen_pipeline.models.tagger import (
    BEGIN,
    END,
    FRAMES,
    INSIDE,
    KINDS,
    OUTPUT_SIZES,
    OUTSIDE,
    SINGLE,
    TEXT,
    TITLE,
    VOICES,
    TokenisedPassage,
    network_inputs,
    predict,
    tokenise,
)
from lumen_pipeline.models.weights import Weights
from training.augmentation import handed_over, mixed, retyped, told_plainly
from training.conversations import Example, examples_of, read_conversations
from training.fitting import fit, resume, save
from training.markup import Conversation, Span

IGNORED = -100
OUTPUTS = (*OUTPUT_SIZES, "minor")
FRAME_CODES = dict(zip("petswgo", FRAMES, strict=True))
KIND_CODES = dict(zip("fcvar", KINDS, strict=True))
# How much of each folder an epoch samples. The last two teach no voices, and nearly every message there holds a fact.
SAMPLED = {"chats": 1, "public": 1, "conversations": 0.15, "spans": 0.15}
HANDED_OVER, MIXED, TOLD_PLAINLY = 250, 350, 700
EASY = 0.6  # the share sampled of the passages with no claim and no "I"
LOSS_WEIGHTS = {"voice": 0.6, "name": 1, "frame": 0.15, "kind": 0.1, "change": 0.15}  # the spans have 2
MINOR_DOUBT = 0.2  # a minor fact is taught as this likely to be no fact
LONG_PASSAGE = 60  # words; beyond it a passage weighs no more, so that long pastes do not drown short messages


@dataclass(frozen=True)
class Labelled:
    tokenised: TokenisedPassage
    labels: dict[str, list[int]]


def train_tagger(weights: Weights, public: Path, epochs: int = 4) -> None:
    network = TaggerNetwork(OUTPUT_SIZES)
    resume(weights, network)
    train, held_out = (read_conversations(public, held_out=each) for each in (False, True))
    test_examples = [example for each in held_out["chats"] + held_out["public"] for example in examples_of(each)]

    def report() -> None:
        figures = _measure(network, test_examples)
        print(figures, flush=True)
        save(weights, network, {"held_out": figures})

    fit(
        {network.model: 1.5e-3, network.head: 7e-4},
        [_sample(train) for _ in range(epochs)],
        lambda row: len(row.tokenised.ids),
        lambda rows: _loss(network, rows),
        report,
        budget=1000,
    )


def sample_conversations(folders: Mapping[str, Sequence[Conversation]]) -> list[Conversation]:
    """Return one epoch's conversations: a share of each folder, and new ones made of their turns."""
    sampled = [each for folder, share in SAMPLED.items() for each in folders[folder] if random.random() < share]
    openings = {folder: [each.turns[0] for each in folders[folder] if each.turns[0].is_marked] for folder in folders}
    own = [turn for turn in openings["chats"] if turn.spans and turn.voices and len(turn.text) < 250]
    told = [
        " ".join(turn.text.split())
        for turns in openings.values()
        for turn in turns
        if turn.role == "user" and 2 * sum(span.end - span.start for span in turn.spans) > len(turn.text) < 250
    ]
    sampled += handed_over(told, HANDED_OVER) + mixed(own, folders["public"], MIXED)
    sampled += told_plainly([turn for all_ in folders.values() for each in all_ for turn in each.turns], TOLD_PLAINLY)
    return sampled


def _sample(folders: Mapping[str, Sequence[Conversation]]) -> list[Labelled]:
    examples = (example for each in sample_conversations(folders) for example in examples_of(retyped(each)))
    return [
        label(each) for each in examples if each.spans or speaks_of_self(each.passage.text) or random.random() < EASY
    ]


def _loss(network: TaggerNetwork, rows: Sequence[Labelled]) -> Tensor:
    logits = network(*network_inputs([row.tokenised for row in rows]))
    targets = {name: padded([row.labels[name] for row in rows], IGNORED)[0] for name in rows[0].labels}

    def losses(name: str, target: Tensor) -> Tensor:
        return functional.cross_entropy(logits[name].transpose(1, 2), target, reduction="none")

    doubt = MINOR_DOUBT * (targets["minor"] == 1)
    outside = torch.where(targets["minor"] == 1, OUTSIDE, IGNORED)
    total = 2 * ((1 - doubt) * losses("segment", targets["segment"]) + doubt * losses("segment", outside))
    total += sum(share * losses(name, targets[name]) for name, share in LOSS_WEIGHTS.items())
    words = (targets["segment"] != IGNORED).sum(1)
    return (total.sum(1) * (LONG_PASSAGE / words).clamp(max=1)).sum() / 500


def _measure(network: TaggerNetwork, examples: Sequence[Example]) -> dict[str, float]:
    """Return precision and recall. A span is right if half of it, or of a labelled claim, lies on the other."""
    right = made = found = marked = 0
    for example, tags in zip(examples, predict(network, [each.passage for each in examples]), strict=True):
        spans = [span for span in tags.spans if span.score >= 0.5]
        right += sum(any(true.meets(span.start, span.end) for true in example.spans) for span in spans)
        wanted = [true for true in example.spans if not true.is_minor]
        found += sum(any(true.meets(span.start, span.end) for span in spans) for true in wanted)
        marked += len(wanted)
        made += len(spans)
    return {"precision": round(right / max(made, 1), 3), "recall": round(found / marked, 3)}


def label(example: Example) -> Labelled:
    """Return a label for each word of the passage, for each output."""
    passage, turn, tokenised = example.passage, example.turn, tokenise(example.passage)
    labels = {name: [IGNORED] * len(tokenised.words) for name in OUTPUTS}
    names = [turn.text[start:end] for start, end in turn.names] + [example.title_name or ""]
    for index, (section, start, end) in enumerate(tokenised.words):
        if section in (TITLE, TEXT):
            text = passage.title if section == TITLE else passage.text
            mentions = (found.span() for name in names if name for found in re.finditer(re.escape(name), text))
            labels["name"][index] = int(any(first < end and start < last for first, last in mentions))
        if section == TEXT:
            labels["segment"][index] = OUTSIDE
            if voice := turn.voice_at(start + example.offset):
                labels["voice"][index] = VOICES.index(voice)
    for span in example.spans:
        _label_span(span, tokenised, labels, passage.role)
    return Labelled(tokenised, labels)


def _label_span(span: Span, tokenised: TokenisedPassage, labels: dict[str, list[int]], role: str) -> None:
    inside = [
        i for i, (section, start, _) in enumerate(tokenised.words) if section == TEXT and span.start <= start < span.end
    ]
    for index in inside:
        first, last = index == inside[0], index == inside[-1]
        labels["segment"][index] = SINGLE if first and last else BEGIN if first else END if last else INSIDE
        labels["minor"][index] = int(span.is_minor)
        labels["voice"][index] = VOICES.index("own") if role == "user" else IGNORED
        labels["frame"][index] = FRAMES.index(FRAME_CODES[span.code[0]])
        if span.code != "ok":
            labels["kind"][index] = KINDS.index(KIND_CODES[span.code[1]])
            labels["change"][index] = int("!" in span.code)
