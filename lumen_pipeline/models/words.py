"""Split text into the words that the tagger labels. Quick commands use this too, so it imports nothing heavy."""

import re

WORD = re.compile(r"[£$€]?\w+(?:(?:['’./@=+-]|(?<=\d)[:,](?=\d))\w+)*[%+#]*|\n|\S")


def word_spans(text: str) -> list[tuple[int, int]]:
    """Return the offsets of each word, punctuation mark and line break. A contraction, number or path is one word."""
    return [match.span() for match in WORD.finditer(text)]
