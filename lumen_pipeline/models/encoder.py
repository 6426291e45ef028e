"""The networks on DeBERTa: the pair classifier and the tagger. Each adds a LoRA adapter and a head to one encoder."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import DebertaV2Config, DebertaV2Model

from lumen_pipeline.models.files import model_folder, reporting_damage
from lumen_pipeline.models.runtime import AdaptedNetwork, batches, device, map_batches, padded
from lumen_pipeline.models.weights import ENCODER

Sequences = Sequence[Sequence[int]]

WIDTH = 768
MAX_TOKENS = 512
PAIR_LAYERS = 6
TAGGER_LAYERS = 5  # the sixth layer was pretrained to give the NLI verdict, which says little about single words
TAGGER_HIDDEN = 192
FIRST_ADAPTED_LAYER = 2
ADAPTED = rf"encoder\.layer\.[{FIRST_ADAPTED_LAYER}-9]\..*\.(query_proj|value_proj|dense)"
DROPOUT = 0.1


@cache
def tokenizer() -> Tokenizer:
    folder = model_folder(ENCODER)
    with reporting_damage(ENCODER, folder):
        loaded = Tokenizer.from_file(str(folder / "tokenizer.json"))
    loaded.enable_truncation(MAX_TOKENS)
    return loaded


def encode_pairs(pairs: Sequence[tuple[str, str]]) -> list[list[int]]:
    return [each.ids for each in tokenizer().encode_batch([tuple(pair) for pair in pairs])]


def word_vectors() -> Tensor:
    """Return the pretrained vector of each token, before any layer has read it in context."""
    return _pretrained_tensors(device())["embeddings.word_embeddings.weight"]


def unload_pretrained() -> None:
    """Free the pretrained tensors, once no network holds them. The next network reads them again."""
    _pretrained_tensors.cache_clear()


class Encoder(AdaptedNetwork):
    """DeBERTa's first layers. All encoders share the pretrained tensors, except those that an adapter changes."""

    def __init__(self, layers: int, head: nn.Module, first_token_only: bool = False) -> None:
        """With `first_token_only`, the last layer gives the state of the first token alone, which saves time."""
        tensors = {
            name: each.clone() if re.fullmatch(rf"{ADAPTED}\.weight", name) else each
            for name, each in _pretrained_tensors(device()).items()
        }
        pretrained = _deberta(tensors, first_token_only, layers)
        for layer in pretrained.encoder.layer[FIRST_ADAPTED_LAYER:]:
            layer.attention.output.dropout.p = layer.output.dropout.p = DROPOUT
        super().__init__(pretrained, ADAPTED, head)

    def merge(self) -> Self:
        super().merge()
        for layer in self.model.encoder.layer:
            attention = layer.attention.self
            attention.disentangled_attention_bias = _PositionScores(self.model.encoder, attention)
        return self

    def hidden_states(self, ids: Tensor, mask: Tensor) -> Sequence[Tensor]:
        """Return the output of each layer."""
        output = self.model(input_ids=ids, attention_mask=mask, output_hidden_states=True)
        states: Sequence[Tensor] = output.hidden_states
        return states[1:]


class _PositionScores:
    """What the distances between tokens add to a layer's attention, as DeBERTa has it but at less cost.

    For each batch, DeBERTa projects all 512 relative positions and scores each token against them. Here they are
    projected once, and only the distances that occur are scored.
    """

    @torch.no_grad()
    def __init__(self, encoder: Any, attention: Any) -> None:
        self._heads, positions = attention.num_attention_heads, encoder.get_rel_embedding()
        self._keys, self._queries = (
            each(positions).T.unflatten(0, (self._heads, -1))
            for each in (attention.pos_key_proj, attention.pos_query_proj)
        )

    def __call__(self, queries: Tensor, keys: Tensor, distances: Tensor, _: Tensor, scale_factor: int) -> Tensor:
        # The row of each distance, from the most negative to the most positive.
        rows = torch.cat([distances[0, 0].flip(0), distances[0, 1:, 0]]) + self._keys.shape[-1] // 2
        scale = (queries.shape[-1] * scale_factor) ** -0.5
        by_query = self._by_pair(queries, self._keys[..., rows.flip(0)] * scale)
        by_key = self._by_pair(keys, self._queries[..., rows] * scale)
        return (by_query + by_key.mT).flatten(0, 1)

    def _by_pair(self, tokens: Tensor, positions: Tensor) -> Tensor:
        """Score each token against each distance. Return a view in which entry (i, j) is token i's score for j - i."""
        length, span = tokens.shape[1], positions.shape[-1]
        by_head = tokens.unflatten(0, (-1, self._heads)).transpose(0, 1).flatten(1, 2)
        scores: Tensor = by_head @ positions
        shape = (len(tokens) // self._heads, self._heads, length, length)
        return scores.as_strided(shape, (length * span, scores.stride(0), span - 1, 1), length - 1)


class PairNetwork(Encoder):
    """A classifier that reads two texts together."""

    def __init__(self, labels: int) -> None:
        super().__init__(
            PAIR_LAYERS, nn.Sequential(nn.Dropout(0.1), nn.Linear(3 * WIDTH, labels)), first_token_only=True
        )

    def forward(self, sequences: Sequences) -> Tensor:
        """Return logits from the last layer's first token, which holds the NLI verdict, and two layers' means."""
        ids, mask = padded(sequences)
        *_, third_last, second_last, last = self.hidden_states(ids, mask)
        shares = (mask / mask.sum(1, keepdim=True))[..., None]
        features = [last[:, 0], (second_last * shares).sum(1), (third_last * shares).sum(1)]
        logits: Tensor = self.head(torch.cat(features, -1))
        return logits

    def probabilities(self, pairs: Sequence[tuple[str, str]]) -> list[list[float]]:
        """Return each pair's probability for each label, rounded to hide the noise that another batch would bring."""
        sequences = encode_pairs(pairs)
        rows = map_batches(
            lambda batch: self([sequences[i] for i in batch]).softmax(-1).tolist(), batches([*map(len, sequences)])
        )
        return [[round(value, 3) for value in row] for row in rows]


class TaggerNetwork(Encoder):
    """A classifier of words, with several outputs. `sizes` gives each output's number of labels."""

    def __init__(self, sizes: Mapping[str, int]) -> None:
        super().__init__(TAGGER_LAYERS, _TaggerHead(sizes))

    def forward(self, sequences: Sequences, first_tokens: Sequences, sections: Sequences) -> dict[str, Tensor]:
        """Return each output's logits for each word. A word is given by its first token and its section's number."""
        layers = self.hidden_states(*padded(sequences))
        tokens, mask = padded(first_tokens)
        features = torch.cat([layers[FIRST_ADAPTED_LAYER], layers[-1]], -1).take_along_dim(tokens[..., None], 1)
        logits: dict[str, Tensor] = self.head(features, padded(sections)[0], mask)
        return logits

    def probabilities(
        self, sequences: Sequences, first_tokens: Sequences, sections: Sequences
    ) -> list[dict[str, NDArray[np.float32]]]:
        """Return, for each text and output, a row of probabilities for each word. Padding may follow the last word."""

        def compute(batch: list[int]) -> list[dict[str, NDArray[np.float32]]]:
            logits = self(*([column[i] for i in batch] for column in (sequences, first_tokens, sections)))
            outputs = {name: each.softmax(-1).cpu().numpy() for name, each in logits.items()}
            return [{name: values[row] for name, values in outputs.items()} for row in range(len(batch))]

        return map_batches(compute, batches([*map(len, sequences)]))


class _TaggerHead(nn.Module):
    """A bidirectional LSTM over the words, and a linear layer for each output."""

    def __init__(self, sizes: Mapping[str, int]) -> None:
        super().__init__()
        width = 2 * TAGGER_HIDDEN
        self.project = nn.Sequential(nn.Dropout(0.15), nn.Linear(2 * WIDTH, width), nn.GELU(), nn.Dropout(0.15))
        self.sections = nn.Embedding(3, width)
        nn.init.normal_(self.sections.weight, std=0.1)
        self.left_to_right = nn.LSTM(width, TAGGER_HIDDEN, batch_first=True)
        self.right_to_left = nn.LSTM(width, TAGGER_HIDDEN, batch_first=True)
        self.mix = nn.Sequential(nn.Dropout(0.15), nn.Linear(2 * width, width), nn.GELU(), nn.Dropout(0.1))
        self.outputs = nn.ModuleDict({name: nn.Linear(width, size) for name, size in sizes.items()})

    def forward(self, features: Tensor, sections: Tensor, mask: Tensor) -> dict[str, Tensor]:
        words = self.project(features) + self.sections(sections)
        positions = torch.arange(mask.shape[1], device=mask.device)
        # Reverse only the real words, so that the right-to-left pass does not start on padding.
        reverse = torch.where(mask, mask.sum(1, keepdim=True) - 1 - positions, positions)[..., None]
        backwards = self.right_to_left(words.take_along_dim(reverse, 1))[0].take_along_dim(reverse, 1)
        states = self.mix(torch.cat([words, self.left_to_right(words)[0], backwards], -1))
        return {name: layer(states) for name, layer in self.outputs.items()}


@cache
def _pretrained_tensors(on: torch.device) -> dict[str, Tensor]:
    """Return the checkpoint's tensors. On the CPU they are memory-mapped, so only the words in use take up memory.

    The checkpoint projects tokens and relative positions with the same layers. The adapters must change only the
    tokens' projections, so each of those layers is listed a second time, for the positions.
    """
    folder = model_folder(ENCODER)
    with reporting_damage(ENCODER, folder):
        saved = load_file(folder / "model.safetensors")
    tensors = {name.removeprefix("deberta."): each.to(on) for name, each in saved.items()}
    return tensors | {re.sub("(query|key)_proj", r"pos_\g<0>", name): each for name, each in tensors.items()}


def _deberta(tensors: Mapping[str, Tensor], first_token_only: bool, layers: int) -> Any:
    """Build a DeBERTa around these tensors, without copying them."""
    folder = model_folder(ENCODER)
    with reporting_damage(ENCODER, folder):
        config = DebertaV2Config.from_pretrained(
            folder,
            share_att_key=False,
            hidden_dropout_prob=0.0,
            attention_probs_dropout_prob=0.0,
            num_hidden_layers=layers,
        )
    with torch.device("meta"):
        model: Any = DebertaV2Model(config)
    model.load_state_dict({name: tensors[name] for name in model.state_dict()}, assign=True)
    if first_token_only:
        after_attention = model.encoder.layer[-1].attention.output
        after_attention.register_forward_pre_hook(lambda _, inputs: tuple(each[:, :1] for each in inputs))
    return model.eval()
