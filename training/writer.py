"""Train the writer: whether marked words tell a lasting fact, and the sentence that says it."""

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
from lumen_pipeline.models.encoder import Adapter, padded
from lumen_pipeline.models.weights import Weights
from lumen_pipeline.models.writer_network import NO, START, UNKNOWN, YES, pretrained_t5, tokenizer
from training.augmentation import retyped
from training.conversations import CLAUSE, Example, examples_of, read_conversations
from training.fitting import fit, resume, save
from training.int8 import FrozenLinear
from training.markup import SPEAKER, Conversation, Span
from training.mining import mistaken_spans
from training.tagger import IGNORED

DRAWN = {"chats": 1, "public": 1, "conversations": 0.2, "spans": 0.15}
ADAPTED = re.compile(r"(?:decoder\.block\.\d+|encoder\.block\.(?:[4-9]|1\d))\..*\.(?:q|v|o|wi_0|wo)")
# The chance that a clause outside the claims is taught as no fact, by whether it is in the first person.
REFUSED = {True: 0.35, False: 0.02}
PLAIN = 0.6  # the share drawn of the claims that only change person
MINOR_WORTH = 0.7
VERDICT_WEIGHT = 3  # in tokens of the sentence
SAVED_EVERY = 1000  # rows


@dataclass(frozen=True)
class Row:
    prompt: list[int]
    worth: float
    sentence: list[int]


class AdaptedLinear(Adapter):
    def __init__(self, like: nn.Linear) -> None:
        super().__init__(like.in_features, like.out_features)
        self.weight, self._product = like.weight.detach(), FrozenLinear(like.weight, None)

    def forward(self, states: Tensor) -> Tensor:
        return self._product(states) + super().forward(states)


class PlainLinear(nn.Module):
    def __init__(self, like: nn.Linear) -> None:
        super().__init__()
        self.weight, self.forward = like.weight.detach(), FrozenLinear(like.weight, None)


def train_writer(weights: Weights, public: Path, epochs: int = 2) -> None:
    folders = read_conversations(public, held_out=False)
    mistakes = [_row(*each, 0, "") for each in mistaken_spans(Weights("tagger", weights.folder), folders)]
    teach(weights, [row for _ in range(epochs) for row in draw(folders, DRAWN, mistakes)], 1e-3)


def teach(weights: Weights, rows: Sequence[Row], rate: float) -> None:
    model = pretrained_t5()
    for name, part in list(model.named_modules()):
        if isinstance(part, nn.Linear) and name != "lm_head":
            model.set_submodule(name, (AdaptedLinear if ADAPTED.fullmatch(name) else PlainLinear)(part))
    resume(weights, model)
    adapters = {name: each for name, each in model.named_parameters() if each.requires_grad}
    learning = nn.ParameterList(adapters.values())  # the model itself stays out of training mode: no dropout
    fit(
        learning,
        [(learning, rate)],
        [rows[start : start + SAVED_EVERY] for start in range(0, len(rows), SAVED_EVERY)],
        lambda row: len(row.prompt),
        lambda batch: _loss(model, batch),
        lambda: save(weights, {name: each.detach() for name, each in adapters.items()}, {"examples": len(rows)}),
        budget=1100,
    )


def draw(folders: Mapping[str, Sequence[Conversation]], shares: Mapping[str, float], extra: Sequence[Row]) -> list[Row]:
    drawn = (each for folder, share in shares.items() for each in folders[folder] if random.random() < share)
    rows = [*extra, *(row for each in drawn for example in examples_of(retyped(each)) for row in _rows(example))]
    return random.sample(rows, len(rows))


def _rows(example: Example) -> Iterator[Row]:
    for span in example.spans:
        if span.statement and (_needs_context(example, span) or random.random() < PLAIN):
            yield _row(example, span.start, span.end, MINOR_WORTH if span.is_minor else 1, span.statement)
    for clause in random.sample(found := list(CLAUSE.finditer(example.passage.text)), min(len(found), 4)):
        if example.is_free(*clause.span()) and random.random() < REFUSED[speaks_of_self(clause[0])]:
            yield _row(example, *clause.span(), 0, "")


def _needs_context(example: Example, span: Span) -> bool:
    """Whether the statement takes a word from beyond its quote, or the quote is not in the first person."""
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
    total = torch.zeros(())
    for has_sentence in (True, False):  # apart, since a refusal takes the decoder one step
        if places := [place for place, row in enumerate(rows) if bool(row.sentence) == has_sentence]:
            total += _decoder_loss(model, [rows[place] for place in places], encoded[places], mask[places])
    return total / 150


def _decoder_loss(model: nn.Module, rows: Sequence[Row], encoded: Tensor, mask: Tensor) -> Tensor:
    given, _ = padded([[START, YES, *row.sentence][:-1] for row in rows])
    targets, _ = padded([[IGNORED, *row.sentence] for row in rows], IGNORED)
    states = model.decoder(given, encoder_hidden_states=encoded, encoder_attention_mask=mask, use_cache=False)[0]
    verdicts = states[:, 0] @ model.lm_head.weight[[NO, YES]].T
    worths = torch.tensor([[1.0 - row.worth, row.worth] for row in rows])
    written = targets != IGNORED
    sentences = functional.cross_entropy(model.lm_head(states[written]), targets[written], reduction="sum")
    return sentences + VERDICT_WEIGHT * functional.cross_entropy(verdicts, worths, reduction="sum")
