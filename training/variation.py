"""Vary a marked-up example, so that one written in full prose also teaches terse and dictated text."""

import random
import re
from collections.abc import Sequence
from dataclasses import replace

from training.markup import Example, parse_example

SUBJECTS = {"i": "I", "i'm": "I am", "i am": "I am", "i've": "I have", "my": "my", "the": "the", "we": "we"}
# Edits are matched first, so that nothing inside one is touched.
OMISSIBLE = re.compile(
    r"\{[^{}]*\}|(?P<open>\[\[[a-z!]+ )(?:(?P<subject>I am|I'm|I've|I|My|The|We) (?=[a-z]))?|(?P<close>\]\])"
    r"|(?:(?<=[.!?,] )|^)(?P<aside>I'm|I've|I|The|My) (?=[a-z])|(?<=\w )(?P<small>is|are|a|the) (?=[\w£$€])",
    re.IGNORECASE,
)


def vary(block: str, advice: Sequence[str]) -> tuple[Example, str]:
    """A random variant of the example, and its text before any lowercasing. `advice` holds assistants' answers."""
    example = parse_example(block)
    if example.role != "user":
        return example, example.text
    draw = random.random()
    if 0.22 <= draw < 0.34 and (plain := told_plainly(example, advice)):
        return plain, plain.text
    if draw < 0.22:
        try:
            example = parse_example(terse(block))
        except ValueError:  # an omitted word was part of a copied phrase
            return example, example.text
    if random.random() < 0.2:
        # Real answers are long, and full of things that a pronoun could wrongly stand for.
        example = replace(example, previous=f"{random.choice(advice)} {example.previous}".strip())
    cased = example.text
    if draw < 0.15 or draw > 0.8:
        example = replace(example, text="".join(c.lower() if len(c.lower()) == 1 else c for c in cased))
    if draw > 0.93:
        example = replace(example, text=re.sub(r"[.,;!?](?=\s|$)", " ", example.text))
    return example, cased


def told_plainly(example: Example, advice: Sequence[str]) -> Example | None:
    """One or two of the claims as a message of their own. Otherwise only language exercises would look so bare."""
    spans = [span for span in example.spans if span.code != "ok" and re.match(r"I\b|[Mm]y ", example.statement(span))]
    if not spans:
        return None
    sentences = []
    for span in random.sample(spans, min(len(spans), random.randint(1, 2))):
        statement = example.statement(span)
        sentences.append(f"[[{span.code} {statement[0].upper()}{statement[1:]}]].")
    title = random.choice(["", "", example.title])
    previous = random.choice(["", "", f"< {' '.join(random.choice(advice).split())}\n"])
    return parse_example(f"user | {title}\n{previous}{' '.join(sentences)}")


def terse(block: str) -> str:
    """Leave out subjects and small words. Inside a claim each becomes an insertion to learn."""
    inside = False

    def omit(match: re.Match[str]) -> str:
        nonlocal inside
        inside = bool(match["open"]) or (inside and not match["close"])
        if match["subject"] and random.random() < 0.8:
            return f"{match['open']}{{>{SUBJECTS[match['subject'].lower()]}}} "
        if match["aside"] and not inside and random.random() < 0.8:
            return ""
        if match["small"] and random.random() < 0.15:
            return f"{{>{match['small'].lower()}}} " if inside else ""
        return match[0]

    header, *lines = block.split("\n")
    return "\n".join([header, *(line if line.startswith("< ") else OMISSIBLE.sub(omit, line) for line in lines)])
