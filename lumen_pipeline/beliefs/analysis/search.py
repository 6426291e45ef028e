"""Find records and beliefs by keyword (TF-IDF cosine), or by the entities that they mention."""

import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

from lumen_pipeline.beliefs.analysis.items import Item, item, ranked_items
from lumen_pipeline.beliefs.graph import Graph, gc_paused
from lumen_pipeline.beliefs.model import RETIRED
from lumen_pipeline.language.words import STOP_WORDS, tokenise

MIN_SCORE = 0.01

SHORTEST_ALIAS = 3
LONGEST_NAME = 4
TOKEN = re.compile(r"\w+(?:[.&-]\w+)*[+#]*|[^\w\s]")
NOT_NAMES = (STOP_WORDS - {"us"}) | set(
    tokenise(
        "January February March April May June July August September October November December "
        "Monday Tuesday Wednesday Thursday Friday Saturday Sunday Mondays Tuesdays Wednesdays Thursdays Fridays "
        "Saturdays Sundays"
    )
)


@dataclass(frozen=True, slots=True)
class Match:
    score: float
    item: Item


class SearchIndex:
    def __init__(self, graph: Graph) -> None:
        names = [*(record.id for record in graph.notable_records()), *(node.id for node in graph.held())]
        counts = {name: Counter(_terms(graph.content(name))) for name in names}
        frequency = Counter(term for found in counts.values() for term in found)
        # The added 1 keeps a term that every text holds searchable.
        self._idf = {term: 1 + math.log((len(names) + 1) / (number + 1)) for term, number in frequency.items()}
        self.postings: dict[str, list[tuple[str, float]]] = defaultdict(list)
        for name, found in counts.items():
            for term, weight in self.unit_vector(found).items():
                self.postings[term].append((name, weight))

    def unit_vector(self, counts: Counter[str]) -> dict[str, float]:
        weights = {term: count * self._idf[term] for term, count in counts.items() if term in self._idf}
        length = math.hypot(*weights.values())
        return {term: weight / length for term, weight in weights.items()}


@dataclass(frozen=True, slots=True)
class Mentions:
    name: str
    count: int


@dataclass(frozen=True, slots=True)
class Entity:
    name: str
    beliefs: list[Item]
    """Those that are held, then the retired ones."""
    records: list[Item]
    related: list[Mentions]
    """The entities that are mentioned with it."""


class EntityIndex:
    """The entities that were declared or are named in extracted beliefs, and what mentions each."""

    def __init__(self, graph: Graph) -> None:
        self.names: dict[tuple[str, ...], str] = {}
        for node in graph.beliefs.values():
            found = capitalised(node.latest.content) if node.extracted else ()
            for name in filter(None, (node.subject, *found)):
                self.names.setdefault(tuple(tokenise(name)), normalise_name(name))
        for name, aliases in graph.entities.items():
            self.names |= {tuple(tokenise(alias)): normalise_name(name) for alias in (name, *aliases)}
        lengths = defaultdict(set)
        for alias in self.names:
            if len("".join(alias).encode()) >= SHORTEST_ALIAS:
                lengths[alias[0]].add(len(alias))
        self.of: dict[str, set[str]] = {}
        self.members: dict[str, list[str]] = defaultdict(list)
        with gc_paused():
            for name in _texts(graph):
                said = tuple(tokenise(graph.content(name)))
                runs = (said[at : at + n] for at, word in enumerate(said) if word in lengths for n in lengths[word])
                self.of[name] = mentioned = {self.names[run] for run in runs if run in self.names}
                if name in graph.beliefs and (subject := graph.beliefs[name].subject):
                    mentioned.add(self.names[tuple(tokenise(subject))])
                for entity_name in mentioned:
                    self.members[entity_name].append(name)


def search(graph: Graph, text: str, clock: datetime, limit: int) -> list[Match]:
    """Return the records and held beliefs that best match the text."""
    index = graph.index(SearchIndex)
    scores: dict[str, float] = defaultdict(float)
    for term, weight in index.unit_vector(Counter(_terms(text))).items():
        for name, other in index.postings[term]:
            scores[name] += weight * other
    best = heapq.nsmallest(limit, ((-score, name) for name, score in scores.items() if score > MIN_SCORE))
    return [Match(-minus, item(graph, name, clock)) for minus, name in best]


def normalise_name(name: str) -> str:
    return re.sub("['’]s$", "", " ".join(name.lower().split()))


def capitalised(text: str) -> Iterator[str]:
    """Yield the runs of capitalised words. The first word of a sentence is not a name by itself."""
    tokens = enumerate(TOKEN.findall(text))
    for named, group in groupby(tokens, lambda pair: pair[1][0].isupper() and pair[1].lower() not in NOT_NAMES):
        run = list(group)
        if named and len(run) <= LONGEST_NAME and run[-1][0] > 0:
            yield " ".join(word for _, word in run)


def entities(graph: Graph) -> list[Mentions]:
    """Return every entity, the most mentioned first."""
    return _most_first(Counter({name: len(members) for name, members in graph.index(EntityIndex).members.items()}))


def entity(graph: Graph, name: str, clock: datetime) -> Entity:
    """Return what mentions an entity. An unknown name is looked for as a phrase, so "sourdough" works too."""
    index, wanted = graph.index(EntityIndex), tuple(tokenise(normalise_name(name)))
    known = index.names.get(wanted, normalise_name(name))
    members = index.members.get(known)
    if not members:
        phrase = f" {' '.join(wanted)} "
        members = [each for each in index.of if wanted and phrase in f" {' '.join(tokenise(graph.content(each)))} "]
    beliefs = ranked_items(graph, (each for each in members if each in graph.beliefs), clock)
    return Entity(
        known,
        sorted(beliefs, key=lambda row: row.state in RETIRED),
        [item(graph, each, clock) for each in sorted(members) if each in graph.records],
        _most_first(Counter(other for each in members for other in index.of[each] if other != known)),
    )


def _texts(graph: Graph) -> Iterator[str]:
    """Yield the ids to index. Messages are left out: what they say of an entity is in the beliefs."""
    yield from (record.id for record in graph.records.values() if not record.conversation)
    yield from (name for name in graph.beliefs if graph.status(name) != "contracted")


def _most_first(counts: Counter[str]) -> list[Mentions]:
    return [Mentions(*pair) for pair in sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))]


def _terms(text: str) -> list[str]:
    """Return the words of three bytes or more, except stop words. Unlike `content_words`, it keeps `C++`."""
    return [word for word in tokenise(text) if word not in STOP_WORDS and len(word.encode()) >= 3]
