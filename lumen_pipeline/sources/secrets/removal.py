"""Apply every rule to a conversation's texts."""

import re
from collections.abc import Iterable, Sequence

from lumen_pipeline.sources.secrets import assignments, prose, shapes
from lumen_pipeline.sources.secrets.values import Span, is_distinctive

REPLACEMENT = "[secret removed]"
# Each one is searched for in every text, so a pasted dump of keys must not make that quadratic.
ECHOES_FOLLOWED = 200


def remove_secrets(texts: Sequence[str]) -> list[str]:
    """Replace the secrets in consecutive texts. A secret found in one also goes wherever another repeats it."""
    found = [
        [*shapes.find(text), *assignments.find(text), *prose.find(text), *prose.find_answer(previous, text)]
        for previous, text in zip(["", *texts], texts, strict=False)
    ]
    values = dict.fromkeys(text[start:end] for text, spans in zip(texts, found, strict=True) for start, end in spans)
    for value in list(filter(is_distinctive, values))[:ECHOES_FOLLOWED]:
        for text, spans in zip(texts, found, strict=True):
            if value in text:
                spans += [echo.span() for echo in re.finditer(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", text)]
    return [_replace(text, spans) for text, spans in zip(texts, found, strict=True)]


def _replace(text: str, spans: Iterable[Span]) -> str:
    pieces: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start > done or not pieces:
            pieces += [text[done:start], REPLACEMENT]
        done = max(done, end)
    return "".join([*pieces, text[done:]])
