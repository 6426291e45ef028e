"""Train the writer: whether marked words state a lasting fact, and the sentence that says it."""

import random
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from lumen_pipeline.claims.statements import plain_spelling, prompt_for
from lumen_pipeline.claims.third_person import speaks_of_self
from lumen_pipeline.models.generator import NO, START, UNKNOWN, YES, WriterNetwork, tokenizer
from lumen_pipeline.models.runtime import device, padded
from lumen_pipeline.models.weights import Weights
from training.augmentation import retyped
from training.conversations import CLAUSE, Example, examples_of, read_conversations
from training.fitting import fit, resume, save
from training.markup import SPEAKER, Conversation, Span
from training.mining import mistaken_spans
from training.tagger import IGNORED

SAMPLED = {"chats": 1, "public": 1, "conversations": 0.2, "spans": 0.15}
# The chance that a clause outside the claims is taught as no fact, by whether it is in the first person.
REFUSED = {True: 0.35, False: 0.02}
PLAIN = 0.6  # the share sampled of the claims that only change person
MINOR_WORTH = 0.7
VERDICT_WEIGHT = 3  # in tokens of the sentence
SAVED_EVERY = 1000  # rows


@dataclass(frozen=True)
class Row:
    prompt: list[int]
    worth: float
    sentence: list[int]


def train_writer(weights: Weights, public: Path, epochs: int = 2) -> None:
    folders = read_conversations(public, held_out=False)
    mistakes = [_row(*each, 0, "") for each in mistaken_spans(Weights("tagger", weights.folder), folders)]
    rows = [row for _ in range(epochs) for row in _sample(folders, mistakes)]
    network = WriterNetwork()
    resume(weights, network)
    fit(
        {network: 1e-3},
        [rows[start : start + SAVED_EVERY] for start in range(0, len(rows), SAVED_EVERY)],
        lambda row: len(row.prompt),
        lambda batch: _loss(network.model, batch),
        lambda: save(weights, network, {"examples": len(rows)}),
        budget=1100,
    )


def _sample(folders: Mapping[str, Sequence[Conversation]], extra: Sequence[Row]) -> list[Row]:
    sampled = (each for folder, share in SAMPLED.items() for each in folders[folder] if random.random() < share)
    rows = [*extra, *(row for each in sampled for example in examples_of(retyped(each)) for row in _rows(example))]
    return random.sample(rows, len(rows))


def _rows(example: Example) -> Iterator[Row]:
    for span in example.spans:
        if span.statement and (_needs_context(example, span) or random.random() < PLAIN):
            yield _row(example, span.start, span.end, MINOR_WORTH if span.is_minor else 1, span.statement)
    for clause in random.sample(found := list(CLAUSE.finditer(example.passage.text)), min(len(found), 4)):
        if example.is_free(*clause.span()) and random.random() < REFUSED[speaks_of_self(clause[0])]:
            yield _row(example, *clause.span(), 0, "")


def _needs_context(example: Example, span: Span) -> bool:
    """Return True if the statement takes a word from beyond its quote, or the quote is not in the first person."""
    quote, passage = example.passage.text[span.start : span.end], example.passage
    told, quoted, around = (
        set(re.findall(r"\w{4,}", text.lower()))
        for text in (span.statement, quote, f"{passage.title} {passage.context} {passage.text}")
    )
    return bool(told & around - quoted) or not speaks_of_self(quote)


def _row(example: Example, start: int, end: int, worth: float, statement: str) -> Row:
    prompt = prompt_for(example.passage, start, end)
    sentence = tokenizer().encode(plain_spelling(statement.replace(SPEAKER, prompt.stand_in))).ids if statement else []
    return Row(tokenizer().encode(prompt.text).ids, worth, [] if UNKNOWN in sentence else sentence)


def _loss(model: nn.Module, rows: Sequence[Row]) -> Tensor:
    ids, mask = padded([row.prompt for row in rows])
    encoded = model.encoder(ids, attention_mask=mask)[0]
    total = torch.zeros((), device=device())
    for has_sentence in (True, False):  # apart, since a refusal takes the decoder one step
        if chosen := [n for n, row in enumerate(rows) if bool(row.sentence) == has_sentence]:
            total += _decoder_loss(model, [rows[n] for n in chosen], encoded[chosen], mask[chosen])
    return total / 150


def _decoder_loss(model: nn.Module, rows: Sequence[Row], encoded: Tensor, mask: Tensor) -> Tensor:
    given, _ = padded([[START, YES, *row.sentence][:-1] for row in rows])
    targets, _ = padded([[IGNORED, *row.sentence] for row in rows], IGNORED)
    states = model.decoder(given, encoder_hidden_states=encoded, encoder_attention_mask=mask, use_cache=False)[0]
    verdicts = states[:, 0] @ model.lm_head.weight[[NO, YES]].T
    worths = torch.tensor([[1.0 - row.worth, row.worth] for row in rows], device=device())
    written = targets != IGNORED
    sentences = functional.cross_entropy(model.lm_head(states[written]), targets[written], reduction="sum")
    return sentences + VERDICT_WEIGHT * functional.cross_entropy(verdicts, worths, reduction="sum")
