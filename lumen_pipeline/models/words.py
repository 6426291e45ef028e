"""The words that the span tagger labels, in training and in use."""

import re

WORD = re.compile(r"[£$€]?\w+(?:(?:['’./@=+-]|(?<=\d)[:,](?=\d))\w+)*[%+#]*|\n|\S")


def word_spans(text: str) -> list[tuple[int, int]]:
    """Offsets of each word, punctuation mark and line break. Contractions, numbers and paths are one word."""
    return [match.span() for match in WORD.finditer(text)]
