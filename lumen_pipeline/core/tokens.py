"""Count tokens for a budget that must never be passed."""

import math
import re

PIECE = re.compile(r"[A-Z]?[a-z]{1,4}|[^ ]")


def estimate_tokens(words: str) -> int:
    """Err on the high side, because the reader's tokeniser is unknown and rare words and scripts split finely."""
    return sum(1 if piece.isascii() else math.ceil(len(piece.encode()) * 2 / 3) for piece in PIECE.findall(words))
