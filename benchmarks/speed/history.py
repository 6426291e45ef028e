"""A history of any size in which no two messages are alike.

Each conversation is one of the model-written training conversations with other nouns and numbers in it. The facts are
nonsense, but they are new facts, so they cost what a real history's would and do not merge away.
"""

import inspect
import json
import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from lemminflect import getAllLemmas

from training.markup import parse_conversation, read_blocks

USER = "Robin"
USUAL, LARGE = 6_000, 60_000  # messages
END = datetime(2026, 6, 28)
YEARS = 3
QUESTIONS = 50
SWAPPED = re.compile(r"(?<![\w'’])(?:[A-Za-z]{4,}|\d+)(?![\w'’])")

Conversation = dict[str, Any]


class Example(NamedTuple):
    title: str
    previous: str
    text: str


def conversations(
    messages: int, seed: int, days: float = 365 * YEARS, end: datetime = END, long: bool = False
) -> Iterator[Conversation]:
    """Exactly so many messages, spread evenly over the days before `end`. `long` adds code and long replies."""
    rng, seen = random.Random(seed), set[str]()
    while len(seen) < messages:
        turns, swaps = rng.choice(_scripts()), dict[str, str]()
        start = end - timedelta(days=days * (1 - len(seen) / messages))
        name, said = f"{seed}-{len(seen)}", []
        for role, text in _exchange(turns, rng, long):
            text = _reworded(text, swaps, rng) + (_code(rng) if long and rng.random() < 0.6 else "")
            if text not in seen and len(seen) < messages:
                seen.add(text)
                moment = (start + timedelta(seconds=len(said))).isoformat() + "Z"
                said.append({"id": f"{name}-{len(said)}", "role": role, "timestamp": moment, "content": text})
        if said:
            yield {"id": name, "title": _reworded(turns[0].title, swaps, rng), "messages": said}


def write_history(path: Path, found: Iterator[Conversation]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(each) + "\n" for each in found)
    return path


def questions() -> list[str]:
    rng = random.Random(0)
    shapes = ("What did I say about the {}?", "Do I still have a {}?", "When did the {} and the {} come up?")
    return [rng.choice(shapes).format(*rng.sample(_words()["noun"], 2)) for _ in range(QUESTIONS)]


def _exchange(turns: Sequence[Example], rng: random.Random, long: bool) -> Iterator[tuple[str, str]]:
    for turn, following in zip(turns, [*turns[1:], None], strict=True):
        yield "user", turn.text
        more = rng.choices(_replies(), k=rng.randint(4, 16) if long else rng.randint(1, 3))
        yield "assistant", " ".join([following.previous if following else "", *more]).strip()


def _reworded(text: str, swaps: dict[str, str], rng: random.Random) -> str:
    def swap(match: re.Match[str]) -> str:
        word = match[0]
        if word.isdigit():
            return swaps.setdefault(word, word if len(word) == 4 else str(rng.randint(1, 10 ** len(word))))
        if not (kind := _kind(word.lower())):
            return word
        other = swaps.setdefault(word.lower(), rng.choice(_words()[kind]))
        return other.capitalize() if word[0].isupper() else other

    return SWAPPED.sub(swap, text)


def _code(rng: random.Random) -> str:
    first = rng.randrange(len(_source_lines()))
    return "\n```python\n" + "\n".join(_source_lines()[first : first + rng.randint(10, 60)]) + "\n```"


@cache
def _source_lines() -> list[str]:
    modules = sorted(Path(inspect.getfile(random)).parent.glob("[a-z]*.py"))
    return [line for path in modules for line in path.read_text(encoding="utf-8").splitlines() if "```" not in line]


@cache
def _scripts() -> list[list[Example]]:
    turns = [
        Example(each.title, "".join(turn.text for turn in each.turns[:-1]), each.turns[-1].text)
        for each in map(parse_conversation, read_blocks("conversations"))
        if each.turns[-1].role == "user"
    ]
    return [list(group) for _, group in groupby(turns, lambda turn: turn.title)]


@cache
def _replies() -> list[str]:
    return [turn.previous for turns in _scripts() for turn in turns if turn.previous]


@cache
def _kind(word: str) -> str | None:
    """Only what is surely a noun, or is no dictionary word at all, can be swapped without breaking the grammar."""
    lemmas = getAllLemmas(word)
    if not lemmas:
        return None if word in _common() else "name"
    if set(lemmas) != {"NOUN"} or word in _common():
        return None
    return "noun" if word in lemmas["NOUN"] else "plural"


@cache
def _common() -> set[str]:
    uses = defaultdict(int)
    for turns in _scripts():
        for word in {word.lower() for turn in turns for word in SWAPPED.findall(turn.text)}:
            uses[word] += 1
    return {word for word, count in uses.items() if count >= 15}


@cache
def _words() -> dict[str, list[str]]:
    texts = (f"{turn.previous} {turn.text}" for turns in _scripts() for turn in turns)
    found = defaultdict(list)
    for word in sorted({word.lower() for text in texts for word in SWAPPED.findall(text) if word.isalpha()}):
        found[_kind(word) or ""].append(word)
    return found
