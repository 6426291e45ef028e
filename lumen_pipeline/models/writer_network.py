"""Flan-T5 with Lumen's adapters. It answers "no", or "yes" and then the sentence."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor
from transformers import T5ForConditionalGeneration
from transformers.utils import logging

from lumen_pipeline.models.encoder import padded
from lumen_pipeline.models.files import model_folder, reporting_damage
from lumen_pipeline.models.hardware import device, in_batches
from lumen_pipeline.models.writer import WRITER, Draft

START, STOP, UNKNOWN, NO, YES = 0, 1, 2, 150, 4273
LONGEST_PROMPT, LONGEST_SENTENCE = 384, 64
LEAST_WORTH = 0.15
# A word that is not in the prompt must be this much likelier, in nats, or the writer fills gaps with guesses.
NEW_WORD_COST = 2.0
STEM = 4
GRAMMAR = """
    the and are was were has have had been being does did not never always must should will would can cannot only for
    from with that who which when because their they them its about than also now longer any uses use wants thinks likes
    plans takes works lives goes called named assistant project caused fixed
"""


@cache
def tokenizer() -> Tokenizer:
    folder = model_folder(WRITER)
    with reporting_damage(WRITER, folder):
        loaded = Tokenizer.from_file(str(folder / "tokenizer.json"))
    loaded.enable_truncation(LONGEST_PROMPT, direction="left")
    return loaded


@cache
def _word_tokens() -> dict[str, list[int]]:
    """The tokens that begin a word of some weight, by its stem."""
    found, free = defaultdict(list), set(GRAMMAR.split())
    for piece, token in tokenizer().get_vocab().items():
        if re.fullmatch("▁[A-Za-z]{3,}", piece) and piece[1:].lower() not in free:
            found[piece[1:].lower()[:STEM]].append(token)
    return found


def _costs(prompt: Sequence[int], size: int) -> Tensor:
    words = re.findall("[a-z]{3,}", tokenizer().decode(list(prompt)).lower())
    stems = {word[:length] for word in words for length in (3, STEM)}
    costs = torch.zeros(size)
    costs[[token for stem, tokens in _word_tokens().items() if stem not in stems for token in tokens]] = NEW_WORD_COST
    return costs


def pretrained_t5() -> T5ForConditionalGeneration:
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    folder = model_folder(WRITER)
    with reporting_damage(WRITER, folder):
        model = T5ForConditionalGeneration.from_pretrained(folder, dense_act_fn="gelu_pytorch_tanh")
    ready: T5ForConditionalGeneration = model.requires_grad_(False).eval()
    return ready


@torch.inference_mode(False)
def trained_writer(adapters: Path) -> "WriterNetwork":
    model, saved = pretrained_t5(), load_file(adapters)
    for name in {key.rpartition(".")[0] for key in saved}:
        model.get_parameter(f"{name}.weight").addmm_(saved[f"{name}.up"].float(), saved[f"{name}.down"].float())
    return WriterNetwork(model.to(device()))


class WriterNetwork:
    def __init__(self, model: T5ForConditionalGeneration) -> None:
        self.model = model

    def write(self, prompts: Sequence[str]) -> list[Draft]:
        sequences = [each.ids for each in tokenizer().encode_batch(list(prompts))]
        # Each step of decoding reads all the weights, so batches are large, though that takes padding.
        return in_batches([*map(len, sequences)], lambda batch: self._write([sequences[i] for i in batch]), padded=24)

    def _write(self, sequences: Sequence[Sequence[int]]) -> list[Draft]:
        """Greedy decoding, in which a finished sentence leaves the batch."""
        encoded = [self.model.encoder(torch.tensor([each], device=device()))[0][0] for each in sequences]
        states = torch.nn.utils.rnn.pad_sequence(encoded, batch_first=True)
        _, mask = padded(sequences, on=device())
        rows = torch.arange(len(sequences), device=device())
        step = self.model(encoder_outputs=(states,), attention_mask=mask, decoder_input_ids=0 * rows[:, None] + START)
        worths = step.logits[:, 0, [NO, YES]].softmax(-1)[:, 1]
        costs = torch.stack([_costs(each, step.logits.shape[-1]) for each in sequences]).to(device())
        written: list[list[tuple[int, float]]] = [[] for _ in sequences]
        tokens, going = torch.full_like(rows, YES), worths >= LEAST_WORTH
        for _ in range(LONGEST_SENTENCE):
            if not going.any():
                break
            if not going.all():
                step.past_key_values.batch_select_indices(going.nonzero()[:, 0])
                rows, tokens, states, mask = rows[going], tokens[going], states[going], mask[going]
            step = self.model(
                encoder_outputs=(states,),
                attention_mask=mask,
                decoder_input_ids=tokens[:, None],
                cache=step.past_key_values,
            )
            tokens = (step.logits[:, 0] - costs[rows]).argmax(-1)
            chances = step.logits[:, 0].log_softmax(-1).take_along_dim(tokens[:, None], -1)[:, 0]
            for row, token, chance in zip(rows.tolist(), tokens.tolist(), chances.tolist(), strict=True):
                written[row].append((token, chance))
            going = tokens != STOP
        return [_draft(worth, steps) for worth, steps in zip(worths, written, strict=True)]


def _draft(worth: Tensor, steps: Sequence[tuple[int, float]]) -> Draft:
    """A sentence that did not end, or that holds a sign outside the vocabulary, is no sentence."""
    tokens = [token for token, _ in steps]
    if STOP not in tokens or UNKNOWN in tokens:
        return Draft(round(float(worth), 3))
    fluency = torch.tensor([chance for _, chance in steps]).mean().exp()
    return Draft(round(float(worth), 3), tokenizer().decode(tokens), round(float(fluency), 3))
