"""Apply every rule to a conversation's texts, a name or a statement."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from lumen_pipeline.sources.secrets.nearby import find_near_cues
from lumen_pipeline.sources.secrets.prose import NOUNS, find_answer, find_in_prose, speaks_of_secret
from lumen_pipeline.sources.secrets.shapes import find_by_shape, find_labelled, find_numbers, find_prefixed
from lumen_pipeline.sources.secrets.structured import find_assignments, find_in_tables, find_private_blocks
from lumen_pipeline.sources.secrets.values import Span, is_distinctive, is_quantity

REPLACEMENT = "[secret removed]"
# Each one is searched for in every text, so a pasted dump of keys must not make that quadratic.
MAX_REPEATED_VALUES = 200
PLAIN_ID = re.compile(r"[0-9a-f-]{0,36}")
NAME_PART = re.compile(r"[^/]+?(?=(?:\.[a-z]{2,8}){1,2}$|/|$)")
WORD_JOINER = re.compile(r"(?<=[^\W\d_])[-_]|[-_](?=[^\W\d_])")

# "…is stored in Bitwarden" says where it is, and "…is amazing" may say what it is.
VALUE_AFTER = re.compile(
    r"(?: (?:for|to|on|of|at|in|from) [^.!?]{1,60}?)?(?: (?:is|was|are|were|will be|has been)|:)"
    r" (?!(?:\w+ )?(?:\w+ed|kept|written|not) \w+ |(?:in|on|at|too|not) )\S",
    re.IGNORECASE,
)
VALUE_BEFORE = re.compile(r"\b(?:as|is|was) (?:her|his|their|its|my|the|a|\w+['’]s) (?:[\w-]+ ){0,2}$", re.IGNORECASE)
CHANGED = re.compile(r"\b(?:changed|set|reset|updated)\b", re.IGNORECASE)
AFTER_NOUN = re.compile(r"[.,;]|$| (?:for|on|at|to|everywhere)\b")


def remove_secrets(texts: Sequence[str]) -> list[str]:
    """Replace the secrets in consecutive texts. One found in any text is replaced in all of them."""
    stated, found = [], []
    for previous, text in zip(["", *texts], texts, strict=False):
        # The previous text is asked about first, so that all searches of this one share its anchors.
        answers = list(find_answer(previous, text))
        spans = [*find_in_prose(text), *answers, *find_near_cues(text, previous)]
        stated.append(spans)
        found.append(
            [*spans, *find_by_shape(text), *find_assignments(text), *find_numbers(text), *find_in_tables(text)]
        )
    repeatable = [*filter(is_distinctive, _values(texts, found)), *_values(texts, stated)]
    lowered = [text.lower() for text in texts] if repeatable else texts
    for value in list(dict.fromkeys(repeatable))[:MAX_REPEATED_VALUES]:
        for text, lower, spans in zip(texts, lowered, found, strict=True):
            if value.lower() in lower:
                spans += _repeats(value, text)
    return [replace_spans(text, [*spans, *find_private_blocks(text)]) for text, spans in zip(texts, found, strict=True)]


@lru_cache(maxsize=4096)
def remove_from_name(name: str) -> str:
    """Replace the secrets in an id or a path. There a random string is no secret, and hyphens may stand for spaces."""
    if PLAIN_ID.fullmatch(name):
        return name
    spans = [*find_prefixed(name), *find_private_blocks(name)]
    for part in NAME_PART.finditer(name):
        for text in {part[0], WORD_JOINER.sub(" ", part[0])}:
            found = (*find_in_prose(text), *find_assignments(text), *find_labelled(text))
            if " " in part[0] and REPLACEMENT not in name:  # a person wrote it, and no hash was added to it since
                found += tuple(find_near_cues(text, ""))
            spans += [(part.start() + start, part.start() + end) for start, end in found]
    return replace_spans(name, spans)


def removed_from(text: str, cleaned: str) -> Iterator[str]:
    """Yield what stood in the text at each place where its cleaned form has the replacement."""
    first, *pieces = cleaned.split(REPLACEMENT)
    start = len(first)
    for number, piece in enumerate(pieces, 1):
        end = len(text) - len(piece) if number == len(pieces) else text.find(piece, start + 1)
        yield text[start:end]
        start = end + len(piece)


def replace_spans(text: str, spans: Iterable[Span]) -> str:
    """Put `REPLACEMENT` in place of the spans, once for those that overlap or touch."""
    pieces: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start > done or not pieces:
            pieces += [text[done:start], REPLACEMENT]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def states_credential(statement: str) -> bool:
    """Return True if a statement gives a credential away, or tells of one that was removed.

    It errs towards True, since only a belief is at stake.
    """
    if REPLACEMENT.strip("[]") in statement.lower() or remove_secrets([statement]) != [statement]:
        return True
    return any(_gives_value(statement, noun) for noun in NOUNS.finditer(statement) if noun.lastgroup == "password")


def _values(texts: Sequence[str], found: Sequence[Sequence[Span]]) -> list[str]:
    return [text[start:end] for text, spans in zip(texts, found, strict=True) for start, end in spans]


def _repeats(value: str, text: str) -> Iterator[Span]:
    """Yield other occurrences. A common word or round number counts only in quotes, or near talk of passwords."""
    distinctive = is_distinctive(value)
    for match in re.finditer(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", text, re.IGNORECASE if distinctive else 0):
        start, end = match.span()
        if value.isdigit() and len(value) < 7 and is_quantity(text, start, end):
            continue
        quoted = text.endswith(('"', "“", "'", "‘", "`", "*"), 0, start)
        if distinctive or quoted or speaks_of_secret(text, (start, end)):
            yield start, end


def _gives_value(statement: str, noun: re.Match[str]) -> bool:
    before, after = statement[: noun.start()], statement[noun.end() :]
    named = VALUE_BEFORE.search(before) and AFTER_NOUN.match(after)
    return bool(VALUE_AFTER.match(after) or named or (CHANGED.search(before) and after.startswith(" to ")))
