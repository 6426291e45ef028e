"""The screen's network: an LSTM over DeBERTa's word vectors. It costs about a hundredth of what the tagger does."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from lumen_pipeline.models.encoder import WIDTH, Sequences, word_vectors
from lumen_pipeline.models.runtime import batches, device, map_batches, padded
from lumen_pipeline.models.weights import Weights

INPUT, HIDDEN = 160, 96
WORD_DROPOUT = 0.08
BATCH_TOKENS = 4096


class ScreenNetwork(nn.Module):
    """A classifier of words. Its first output is whether the tagger would mark the word, and the rest are voices."""

    def __init__(self, voices: int) -> None:
        super().__init__()
        self.project = nn.Linear(WIDTH, INPUT)
        self.sections = nn.Embedding(3, INPUT)
        nn.init.normal_(self.sections.weight, std=0.1)
        self.left_to_right = nn.LSTM(INPUT, HIDDEN, batch_first=True)
        self.right_to_left = nn.LSTM(INPUT, HIDDEN, batch_first=True)
        self.whole = nn.Linear(2 * HIDDEN, HIDDEN)
        self.mix = nn.Linear(2 * HIDDEN, HIDDEN)
        self.output = nn.Linear(HIDDEN, 1 + voices)
        self.to(device())
        self._vectors = word_vectors()

    def load(self, weights: Weights) -> Self:
        self.load_state_dict(load_file(weights.tensors))
        return self.eval()

    def trained_tensors(self) -> dict[str, Tensor]:
        return self.state_dict()

    def forward(self, sequences: Sequences, first_tokens: Sequences, sections: Sequences) -> Tensor:
        """Return the logits for each word. A word is given by its first token and its section's number."""
        tokens, mask = padded(first_tokens)
        distinct, places = padded(sequences)[0].take_along_dim(tokens, 1).unique(return_inverse=True)
        words = functional.embedding(places, self.project(functional.layer_norm(self._vectors[distinct], (WIDTH,))))
        words = functional.dropout1d(words, WORD_DROPOUT, self.training) + self.sections(padded(sections)[0])
        positions = torch.arange(mask.shape[1], device=mask.device)
        # Reverse only the real words, so that the right-to-left pass does not start on padding.
        reverse = torch.where(mask, mask.sum(1, keepdim=True) - 1 - positions, positions)[..., None]
        backwards = self.right_to_left(words.gather(1, reverse.expand_as(words)))[0]
        states = torch.cat([self.left_to_right(words)[0], backwards.gather(1, reverse.expand_as(backwards))], -1)
        whole = self.whole(states.masked_fill(~mask[..., None], -1).amax(1, keepdim=True))
        logits: Tensor = self.output(functional.gelu(self.mix(states) + whole))
        return logits

    def probabilities(
        self, sequences: Sequences, first_tokens: Sequences, sections: Sequences
    ) -> list[NDArray[np.float32]]:
        """Return a row of probabilities for each word of each text. Padding may follow the last word."""

        def compute(batch: list[int]) -> Sequence[NDArray[np.float32]]:
            logits = self(*([column[i] for i in batch] for column in (sequences, first_tokens, sections)))
            return list(torch.cat([logits[..., :1].sigmoid(), logits[..., 1:].softmax(-1)], -1).cpu().numpy())

        return map_batches(compute, batches([*map(len, first_tokens)], BATCH_TOKENS))
