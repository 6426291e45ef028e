"""Name a topic in the words of its own conversations."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from lumen_pipeline.models.embedder import Embedder, Vectors
from lumen_pipeline.rows.topics import Summary
from lumen_pipeline.topics.phrases import noun_phrases
from lumen_pipeline.topics.state import KnownTopic
from lumen_pipeline.topics.terms import terms

SAMPLE = 40
FILLER = {"untitled", "topic"}
CANDIDATES = 24


class Labeller:
    def __init__(self, summaries: Sequence[Summary], embedder: Embedder) -> None:
        self._embedder = embedder
        self._total = len(summaries)
        self._frequency = Counter(term for summary in summaries for term in set(terms(summary.text)))

    def label(self, members: Sequence[Summary], vectors: Vectors, taken: Collection[str]) -> str:
        found = Counter(" ".join(p) for s in members[:SAMPLE] for p in sorted(set(noun_phrases(s.text))) if len(p) > 1)
        options = [text.capitalize() for text, _ in found.most_common(CANDIDATES)]
        return next(t for t in options + [f"Untitled topic {n}" for n in range(1, 999)] if t.casefold() not in taken)


def still_fits(topic: KnownTopic, summaries: Mapping[str, Summary]) -> bool:
    """A label is kept while most members are those it was chosen for, and its words are still theirs."""
    then, now = set(topic.labelled_members), set(topic.members)
    if 3 * len(then & now) < 2 * len(then | now):
        return False
    missing = set(terms(topic.label)) - FILLER
    for member in topic.members:
        if missing:
            missing -= set(terms(summaries[member].text))
    return not missing
