"""A classifier over two texts read together."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from lumen_pipeline.models.encoder import MAX_TOKENS, WIDTH, Encoder, batches, padded, pretrained


def encode_pairs(pairs: Sequence[tuple[str, str]]) -> list[list[int]]:
    firsts, seconds = zip(*pairs, strict=True)
    encoded = pretrained().tokenizer(list(firsts), list(seconds), truncation=True, max_length=MAX_TOKENS)
    return list(encoded["input_ids"])


class PairNetwork(nn.Module):
    def __init__(self, labels: int) -> None:
        super().__init__()
        self.encoder = Encoder()
        self.head = nn.Sequential(nn.Dropout(0.1), nn.Linear(3 * WIDTH, labels))

    def features(self, sequences: Sequence[Sequence[int]]) -> Tensor:
        """The last first-token state, which holds the NLI verdict, and the means of the two layers before."""
        ids, mask = padded(sequences)
        layers = self.encoder(ids, mask)
        shares = (mask / mask.sum(1, keepdim=True))[..., None]
        return torch.cat([layers[-1][:, 0], (layers[-2] * shares).sum(1), (layers[-3] * shares).sum(1)], -1)

    def forward(self, sequences: Sequence[Sequence[int]]) -> Tensor:
        logits: Tensor = self.head(self.features(sequences))
        return logits

    @torch.inference_mode()
    def probabilities(self, pairs: Sequence[tuple[str, str]]) -> list[list[float]]:
        sequences = encode_pairs(pairs)
        result: list[list[float]] = [[] for _ in pairs]
        for batch in batches([len(each) for each in sequences]):
            for index, row in zip(batch, self([sequences[i] for i in batch]).softmax(-1).tolist(), strict=True):
                # Rounding hides the noise that a different batch would bring.
                result[index] = [round(value, 3) for value in row]
        return result
