"""A classifier over two texts read together."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from lumen_pipeline.models.deberta import WIDTH, tokenizer
from lumen_pipeline.models.encoder import Encoder, padded
from lumen_pipeline.models.hardware import in_batches


def encode_pairs(pairs: Sequence[tuple[str, str]]) -> list[list[int]]:
    return [each.ids for each in tokenizer().encode_batch([tuple(pair) for pair in pairs])]


class PairNetwork(nn.Module):
    def __init__(self, labels: int) -> None:
        super().__init__()
        self.encoder = Encoder(first_only=True)
        self.head = nn.Sequential(nn.Dropout(0.1), nn.Linear(3 * WIDTH, labels))

    def features(self, sequences: Sequence[Sequence[int]]) -> Tensor:
        """The last first-token state, which holds the NLI verdict, and the means of the two layers before."""
        ids, mask = padded(sequences, on=self.encoder.device)
        layers = self.encoder(ids, mask)
        shares = (mask / mask.sum(1, keepdim=True))[..., None]
        return torch.cat([layers[-1][:, 0], (layers[-2] * shares).sum(1), (layers[-3] * shares).sum(1)], -1)

    def forward(self, sequences: Sequence[Sequence[int]]) -> Tensor:
        logits: Tensor = self.head(self.features(sequences))
        return logits

    def probabilities(self, pairs: Sequence[tuple[str, str]]) -> list[list[float]]:
        sequences = encode_pairs(pairs)
        rows = in_batches(
            [*map(len, sequences)], lambda batch: self([sequences[i] for i in batch]).softmax(-1).tolist()
        )
        # Rounding hides the noise that a different batch would bring.
        return [[round(value, 3) for value in row] for row in rows]
