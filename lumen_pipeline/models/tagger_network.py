"""The span tagger's input layout and layers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import torch
from torch import Tensor, nn

from lumen_pipeline.core.rows.claims import Frame, Kind, Voice
from lumen_pipeline.models.deberta import WIDTH, tokenizer
from lumen_pipeline.models.encoder import Encoder, padded
from lumen_pipeline.models.tagger import Passage, word_spans

TITLE, CONTEXT, TEXT = range(3)
OUTSIDE, BEGIN, INSIDE, END, SINGLE = range(5)
FRAMES = (*get_args(Frame), "confirmation")
KINDS = get_args(Kind)
VOICES = get_args(Voice)
DEPTH = 5  # the last layer is given over to the NLI verdict
HIDDEN = 192


@dataclass(frozen=True, slots=True)
class Layout:
    """A passage as the network sees it: title, context and text, word by word."""

    ids: list[int]
    words: list[tuple[int, int, int]]
    """Each word's section, and its offsets within that section."""
    tokens: list[int]
    """Each word's first token."""


def lay_out(passage: Passage) -> Layout:
    line, words, starts = f"{passage.role}:", [], []
    for section, text in enumerate((passage.title, passage.context, passage.text)):
        last_end = -1
        for start, end in word_spans(text):
            # The tokenizer reads a line break as a space, but lists and headings depend on it.
            word = text[start:end].replace("\n", "¶")
            line += " " if start != last_end or word == "¶" or line[-1] == "¶" else ""
            words.append((section, start, end))
            starts.append(len(line))
            line, last_end = line + word, end
        line += " [SEP]" if section != TEXT else ""
    encoded = tokenizer().encode(line)
    ends = [end for _, end in encoded.offsets[:-1]]
    tokens, token = [], 1
    for start in starts:
        while token < len(ends) and ends[token] <= start:
            token += 1
        tokens.append(token)
    return Layout(encoded.ids, words, tokens)


class TaggerHead(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.narrow = nn.Sequential(nn.Dropout(0.15), nn.Linear(2 * WIDTH, 2 * HIDDEN), nn.GELU(), nn.Dropout(0.15))
        self.sections = nn.Embedding(3, 2 * HIDDEN)
        nn.init.normal_(self.sections.weight, std=0.1)
        self.ahead = nn.LSTM(2 * HIDDEN, HIDDEN, batch_first=True)
        self.behind = nn.LSTM(2 * HIDDEN, HIDDEN, batch_first=True)
        self.mix = nn.Sequential(nn.Dropout(0.15), nn.Linear(4 * HIDDEN, 2 * HIDDEN), nn.GELU(), nn.Dropout(0.1))
        sizes = {"segment": 5, "voice": len(VOICES), "name": 2, "frame": len(FRAMES), "kind": len(KINDS), "change": 2}
        self.outputs = nn.ModuleDict({name: nn.Linear(2 * HIDDEN, size) for name, size in sizes.items()})

    def forward(self, features: Tensor, sections: Tensor, mask: Tensor) -> dict[str, Tensor]:
        """Logits for each word."""
        words = self.narrow(features) + self.sections(sections)
        places = torch.arange(mask.shape[1], device=mask.device)
        # Reversing only the real words keeps padding out of the backward reading.
        mirror = torch.where(mask, mask.sum(1, keepdim=True) - 1 - places, places)[..., None]
        behind = self.behind(words.take_along_dim(mirror, 1))[0].take_along_dim(mirror, 1)
        states = self.mix(torch.cat([words, self.ahead(words)[0], behind], -1))
        return {name: layer(states) for name, layer in self.outputs.items()}


class TaggerNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder(DEPTH)
        self.head = TaggerHead()

    def features(self, layouts: Sequence[Layout]) -> Tensor:
        layers = self.encoder(*padded([layout.ids for layout in layouts], on=self.encoder.device))
        tokens, _ = padded([layout.tokens for layout in layouts], on=self.encoder.device)
        return torch.cat([layers[0], layers[-1]], -1).take_along_dim(tokens[..., None], 1)

    def forward(self, layouts: Sequence[Layout]) -> dict[str, Tensor]:
        sections, mask = padded(
            [[section for section, _, _ in layout.words] for layout in layouts], on=self.encoder.device
        )
        logits: dict[str, Tensor] = self.head(self.features(layouts), sections, mask)
        return logits
