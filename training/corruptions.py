"""Examples for the verifier in the extractor's style: marked claims as they should be, and with a tagger's slips."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from lumen_pipeline.claims.context import turns_of
from lumen_pipeline.claims.extract import Reading, claims_in
from lumen_pipeline.claims.premise import premise_for
from lumen_pipeline.models.tagger import Span, Tags, Word
from lumen_pipeline.models.tagger_network import FRAMES, KINDS, PREVIOUS, TEXT
from lumen_pipeline.rows.evidence import Message
from training.fitting import Pair
from training.markup import Example
from training.span_labels import IGNORED, Labelled, label, normal_phrase
from training.variation import vary

NAMES = ("Ada", "Bram", "Chiara", "Dev", "Eun-ji", "Femi", "Gus", "Hana", "Ivo", "Jun", "Kofi", "Lucia", "The user")
OWN = ("I", "I am", "I have", "my")
# What cannot stand in for each phrase without garbling the sentence.
SLIPS = {
    "I": ("I am", "my"),
    "I am": ("I have", "my"),
    "my": ("I am", "I"),
    "I have": ("I am",),
    "": ("I am", "I have"),
}
SHARE = {"user": 0.42, "summary": 0.3, "assistant": 0.5}


def extractor_pairs(marked: Sequence[str]) -> Iterator[tuple[str, Pair]]:
    """Each pair with the text of its example."""
    for block in marked:
        example, cased = vary(block, [""])
        if random.random() >= SHARE[example.role]:
            continue
        phrases = ["", *{normal_phrase(edit.phrase) for span in example.spans for edit in span.edits}]
        row = label(example, cased, phrases)
        spans = [span for span in _marked_spans(row, phrases) if span.frame != "confirmation"]
        if not spans:
            continue
        span = random.choices(spans, [1 + 4 * any(word.copied for word in each.words) for each in spans])[0]
        name = random.choice(NAMES)
        true = _pair("verified", row, span, name)
        verdict, slipped = _slip(span, row)
        false = _pair(verdict, row, slipped, name)
        if true:
            yield cased, true
        if true and false and false.second != true.second:
            yield cased, false


def _marked_spans(row: Labelled, phrases: Sequence[str]) -> Iterator[Span]:
    sections = (row.passage.title, row.passage.previous, row.passage.text)
    places, labels = row.layout.words, row.labels
    for marked in row.example.spans:
        inside = [i for i, (section, at, _) in enumerate(places) if section == TEXT and marked.start <= at < marked.end]
        words = []
        for i in inside:
            word = Word(*places[i][1:], bool(labels["dropped"][i]), phrases[labels["phrase"][i]])
            if labels["first"][i] != IGNORED:
                section, start, _ = places[labels["first"][i]]
                copied = sections[section][start : places[labels["last"][i]][2]]
                word = replace(word, copied=copied, copied_from_previous=section == PREVIOUS)
            words.append(word)
        frame, kind, change = (max(labels[name][inside[0]], 0) for name in ("frame", "kind", "change"))
        if all(word.copied for word in words if "@" in word.inserted):
            yield Span(tuple(words), FRAMES[frame], KINDS[kind], bool(change), 1.0)


def _slip(span: Span, row: Labelled) -> tuple[str, Span]:
    """The span with one wrong edit, and the verdict that this earns."""
    words = list(span.words)
    at = next((index for index, word in enumerate(words) if word.copied), 0)
    word, verdict = words[at], "unsupported"
    if word.copied and at == 0 and word.inserted.startswith(("@", "my @")) and random.random() < 0.45:
        own = word.inserted.partition("@")[2].replace(" is", " am").replace(" has", " have").replace(" takes", " take")
        words[at], verdict = replace(word, inserted="my" if own == "'s" else f"I{own}"), "misattributed"
    elif word.copied or (word.inserted in OWN and random.random() < 0.3):
        phrase = (
            word.inserted if word.copied else {"I am": "@ is", "I have": "@ has", "my": "@'s"}.get(word.inserted, "@")
        )
        words[at] = replace(word, inserted=phrase, copied=_other_words(row, span, word.copied))
    elif row.example.role == "user" and word.inserted in SLIPS and random.random() < (1 if word.inserted else 0.25):
        words[at] = replace(word, inserted=random.choice(SLIPS[word.inserted]))
    return verdict, replace(span, words=tuple(words))


def _other_words(row: Labelled, span: Span, right: str) -> str:
    """A short run of earlier words that shares nothing with the right ones, or those if there is none."""
    earlier = f"{row.passage.title} {row.passage.previous} {row.passage.text[: span.words[0].start]}".split()
    taken = set(right.lower().split()) - {"the", "my", "a"}
    for _ in range(20 if earlier else 0):
        start = random.randrange(len(earlier))
        run = [word.strip(".,;:?!") for word in earlier[start : start + random.randint(1, 3)]]
        # Words close to the right ones often name the same thing: "my grandson Theo".
        around = {word.strip(".,;:?!").lower() for word in earlier[max(start - 3, 0) : start + len(run) + 3]}
        if len(run[-1]) > 3 and not taken & around:
            return " ".join(run)
    return right


def _pair(verdict: str, row: Labelled, span: Span, name: str) -> Pair | None:
    example = row.example
    turns = turns_of(_messages(example))
    project = example.title_name or next((example.text[start:end] for start, end in example.names), None)
    reading = Reading(0, row.passage, Tags((span,), project))
    for claim in claims_in(turns["text"].message, reading, project, 0, name):
        return Pair(verdict, premise_for(claim, turns["text"], name), claim.statement)
    return None


def _messages(example: Example) -> Iterator[Message]:
    other = "user" if example.role == "assistant" else "assistant"
    for position, (key, role, text) in enumerate(
        [("before", other, example.previous), ("text", example.role, example.text)]
    ):
        if text:
            yield Message(key, "", "", key, "", position, role, None, datetime(2026, 5, 13), False, text, example.title)
