"""The writer's network: Flan-T5 with a LoRA adapter. It answers "no", or "yes" and then the sentence."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from statistics import fmean

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import T5ForConditionalGeneration

from lumen_pipeline.models.files import model_folder, quiet_transformers, reporting_damage
from lumen_pipeline.models.runtime import AdaptedNetwork, batches, device, map_batches, padded, shared_out
from lumen_pipeline.models.weights import WRITER

Answer = tuple[float, str, float]
"""The probability of "yes", the sentence, and the geometric mean of its tokens' probabilities."""

ADAPTED = r"(decoder\.block\.\d+|encoder\.block\.([4-9]|1\d))\..*\.(q|v|o|wi_0|wo)"
START, STOP, UNKNOWN, NO, YES = 0, 1, 2, 150, 4273
MAX_PROMPT_TOKENS, MAX_SENTENCE_TOKENS = 384, 64
# Each step of decoding reads all the weights, so large batches are faster. A prompt's token takes 74 kB of KV cache.
BATCH_TOKENS, MAX_PADDING = 3072, 0.5
MIN_YES = 0.15  # below this probability no sentence is written
# A word that is not in the prompt must be this much likelier, in nats, or the writer fills gaps with guesses.
NEW_WORD_PENALTY = 2.0
STEM_LENGTH = 4
UNPENALISED_WORDS = """
    the and are was were has have had been being does did not never always must should will would can cannot only for
    from with that who which when because their they them its about than also now longer any uses use wants thinks likes
    plans takes works lives goes called named assistant project caused fixed
"""


@cache
def tokenizer() -> Tokenizer:
    folder = model_folder(WRITER)
    with reporting_damage(WRITER, folder):
        loaded = Tokenizer.from_file(str(folder / "tokenizer.json"))
    loaded.enable_truncation(MAX_PROMPT_TOKENS, direction="left")
    return loaded


class WriterNetwork(AdaptedNetwork):
    def __init__(self) -> None:
        quiet_transformers()
        folder = model_folder(WRITER)
        with reporting_damage(WRITER, folder):
            pretrained = T5ForConditionalGeneration.from_pretrained(
                folder, dtype=torch.float32, dense_act_fn="gelu_pytorch_tanh", dropout_rate=0.0
            )
        pretrained.config.tie_word_embeddings = False  # as they are in Flan-T5; peft warns if the config disagrees
        super().__init__(pretrained.to(device()), ADAPTED)

    def write(self, prompts: Sequence[str]) -> list[Answer]:
        sequences = [each.ids for each in tokenizer().encode_batch(list(prompts))]
        groups = shared_out([*batches([*map(len, sequences)], BATCH_TOKENS, MAX_PADDING)])
        return map_batches(lambda batch: self._decode([sequences[i] for i in batch]), groups)

    def _encode(self, sequences: Sequence[Sequence[int]]) -> Tensor:
        """Return the encoder's padded states. It runs on smaller batches than the decoder, as padding costs it more."""
        states: dict[int, Tensor] = {}
        for batch in batches([*map(len, sequences)]):
            ids, mask = padded([sequences[i] for i in batch])
            states.update(zip(batch, self.model.encoder(ids, attention_mask=mask).last_hidden_state, strict=True))
        return nn.utils.rnn.pad_sequence([states[i] for i in range(len(sequences))], batch_first=True)

    def _decode(self, sequences: Sequence[Sequence[int]]) -> list[Answer]:
        """Decode greedily. Unlike in `generate`, a row leaves the batch after its "no" or its last token."""
        states, (_, mask) = self._encode(sequences), padded(sequences)
        rows = torch.arange(len(sequences), device=device())
        starts = torch.full_like(rows, START)[:, None]
        step = self.model(encoder_outputs=(states,), attention_mask=mask, decoder_input_ids=starts)
        yes = step.logits[:, 0, [NO, YES]].softmax(-1)[:, 1]
        penalties = torch.stack([_penalties(each, step.logits.shape[-1]) for each in sequences]).to(device())
        written: list[list[tuple[int, float]]] = [[] for _ in sequences]
        tokens, active = torch.full_like(rows, YES), yes >= MIN_YES
        for _ in range(MAX_SENTENCE_TOKENS):
            if not active.any():
                break
            if not active.all():
                step.past_key_values.batch_select_indices(active.nonzero()[:, 0])
                rows, tokens, states, mask = rows[active], tokens[active], states[active], mask[active]
            step = self.model(
                encoder_outputs=(states,),
                attention_mask=mask,
                decoder_input_ids=tokens[:, None],
                cache=step.past_key_values,
            )
            tokens = (step.logits[:, 0] - penalties[rows]).argmax(-1)
            scores = step.logits[:, 0].log_softmax(-1).take_along_dim(tokens[:, None], -1)[:, 0]
            for row, token, score in zip(rows.tolist(), tokens.tolist(), scores.tolist(), strict=True):
                written[row].append((token, score))
            active = tokens != STOP
        return [_answer(*each) for each in zip(yes.tolist(), written, strict=True)]


def _answer(yes: float, steps: Sequence[tuple[int, float]]) -> Answer:
    """Join the tokens. A sentence that did not end, or that has a character outside the vocabulary, is left empty."""
    tokens = [token for token, _ in steps]
    if STOP not in tokens or UNKNOWN in tokens:
        return round(yes, 3), "", 0
    return round(yes, 3), tokenizer().decode(tokens), round(math.exp(fmean(score for _, score in steps)), 3)


def _penalties(prompt: Sequence[int], vocabulary_size: int) -> Tensor:
    """Return what is taken off each token's logit: a penalty if it begins a word that the prompt does not have."""
    words = re.findall("[a-z]{3,}", tokenizer().decode(list(prompt)).lower())
    stems = {word[:length] for word in words for length in (3, STEM_LENGTH)}
    new = [token for stem, tokens in _tokens_by_stem().items() if stem not in stems for token in tokens]
    penalties = torch.zeros(vocabulary_size)
    penalties[new] = NEW_WORD_PENALTY
    return penalties


@cache
def _tokens_by_stem() -> dict[str, list[int]]:
    """Return the tokens that begin a content word, by its stem."""
    found, free = defaultdict(list), set(UNPENALISED_WORDS.split())
    for piece, token in tokenizer().get_vocab().items():
        if re.fullmatch("▁[A-Za-z]{3,}", piece) and piece[1:].lower() not in free:
            found[piece[1:].lower()[:STEM_LENGTH]].append(token)
    return found
