"""Label topics with a phrase from their own conversations, with a general theme, or with an LLM's answer."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations, count

import numpy as np
from pydantic import BaseModel

from lumen_pipeline.core.rows.topics import Summary
from lumen_pipeline.language.words import stem, word_classes
from lumen_pipeline.models.embedder import Embedder, Vectors
from lumen_pipeline.models.llm.session import Llm
from lumen_pipeline.models.llm.task import Item, Task, read_prompt
from lumen_pipeline.topics.embeddings import centroid
from lumen_pipeline.topics.state import KnownTopic, TopicState, make_slug
from lumen_pipeline.topics.terms import Phrase, definitions, noun_phrases, terms, topic_words
from lumen_pipeline.topics.themes import all_themes, general_terms, theme_vectors, with_theme_capitals
from lumen_pipeline.topics.topic_map import TopicMap

MEMBERS_READ = 40
WORDS_TRIED, PHRASES_TRIED = 20, 40
PHRASES_PAIRED = 6

# A label's score is its cosine to the centroid, with these added and taken off.
TYPICAL_BONUS = 0.3
WORD_COST = 0.015
PAIR_COST = 0.11

# A topic's own phrase beats a theme when it has a name, or else a noun, that is this typical.
TYPICAL_NAME, TYPICAL_NOUN = 0.6, 0.8
# A theme's score is its cosine to the centroid, and a bonus for those of its words that are typical of the topic.
THEME_WORD_BONUS = 0.1
MIN_THEME_SCORE = 0.3

FALLBACK_TERMS = set(terms("untitled topic notes"))

EXCERPTS = 5
EXCERPT_BYTES = 450
MAX_LLM_WORDS = 7
PLAIN_WORDS = re.compile(r"(?=.*[^\W\d_])[^\x00-\x1f\x7f-\x9f<>\[\]{}`|\\]{2,60}")


@dataclass(frozen=True, slots=True)
class Candidate:
    """A phrase that could be a label."""

    words: Phrase
    typicality: float
    origins: tuple[str, ...]
    paired: bool = False

    @property
    def text(self) -> str:
        first, *rest = self.words
        return " ".join([first.capitalize() if first.islower() else first, *rest])

    @property
    def prior(self) -> float:
        return TYPICAL_BONUS * self.typicality - WORD_COST * len(self.words) - PAIR_COST * self.paired


class Labeller:
    """Word counts find the phrases that are typical of a topic, and the encoder picks the one nearest its centroid."""

    def __init__(self, summaries: Sequence[Summary], embedder: Embedder) -> None:
        self._embedder = embedder
        self._themes = theme_vectors(embedder)
        self._theme_terms = [set(terms(f"{theme.text} {theme.fillers}")) for theme in all_themes()]
        self._frequency = Counter(term for summary in summaries for term in set(terms(summary.text)))

    def label(self, members: Sequence[Summary], vectors: Vectors, taken: Collection[str]) -> str:
        """Return a label of two to five words that, casefolded, is not in `taken`."""
        centre = centroid(vectors)
        central = [members[row] for row in np.argsort(-(vectors @ centre), kind="stable")[:MEMBERS_READ]]
        uses = Counter(term for summary in members for term in set(terms(summary.text)))
        # The share of the members that use a term, times the share of its uses that are theirs.
        typicality = {term: number / len(members) * number / self._frequency[term] for term, number in uses.items()}
        phrases = self._ranked(_phrases(central, typicality), centre)
        candidates = self._ranked([row for row in phrases if len(row.words) > 1] + _pairs(phrases), centre)
        texts = chain(
            () if candidates and _is_specific(candidates[0], typicality) else self._theme(centre, uses, typicality),
            (with_theme_capitals(candidate.text) for candidate in candidates),
            (f"{phrase.text} notes" for phrase in phrases if len(phrase.words) == 1),
            (f"Untitled topic {number}" for number in count(1)),
        )
        return next(text for text in texts if text.casefold() not in taken)

    def _theme(self, centre: Vectors, uses: Counter[str], typicality: Mapping[str, float]) -> list[str]:
        """Return the label of the best theme, if it fits. The second best would mislead, so it is never offered."""
        shared = np.array([sum(typicality.get(term, 0.0) for term in used) for used in self._theme_terms])
        scores = np.where(shared > 0, self._themes @ centre + THEME_WORD_BONUS * np.sqrt(shared), 0)
        return [all_themes()[scores.argmax()].label_for(uses)] if scores.max() >= MIN_THEME_SCORE else []

    def _ranked(self, candidates: Sequence[Candidate], centre: Vectors) -> list[Candidate]:
        vectors = self._embedder.embed(
            [candidate.text for candidate in candidates], [candidate.origins for candidate in candidates]
        )
        scores = {
            candidate: float(vector @ centre) + candidate.prior
            for candidate, vector in zip(candidates, vectors, strict=True)
        }
        return sorted(scores, key=lambda candidate: (-round(scores[candidate], 4), candidate.words))


class Label(BaseModel):
    label: str


LABEL = Task("label", "label", read_prompt(__package__, "llm_label"), Label, 18, activity="Labelling topics")


def name_topics(
    state: TopicState,
    members: Mapping[str, list[str]],
    chosen: Mapping[str, str],
    summaries: Mapping[str, Summary],
    vectors: Mapping[str, Vectors],
    embedder: Embedder,
) -> None:
    """Label the topics that are new or have outgrown their label. The larger topic has the first choice.

    `chosen` are the user's labels. They stay out of the state, and no label is generated for their topics.
    """
    known = state.known
    taken = {label.casefold() for label in chosen.values()}
    for topic_id, topic in known.items():
        if not still_fits(topic, members.get(topic_id, topic.members), summaries):
            topic.label = ""
        elif topic_id in members and topic_id not in chosen:
            if topic.label.casefold() in taken:
                topic.label = ""
            taken.add(topic.label.casefold())
    labeller = None
    for topic_id in sorted(members, key=lambda key: (-len(members[key]), members[key], key)):
        topic = known[topic_id]
        if not topic.label and topic_id not in chosen:
            labeller = labeller or Labeller(list(summaries.values()), embedder)
            rows = np.array([vectors[member] for member in members[topic_id]])
            topic.label = labeller.label([summaries[member] for member in members[topic_id]], rows, taken)
            topic.labelled_members = list(members[topic_id])
            taken.add(topic.label.casefold())
        slugs = {other.slug for other in known.values()}
        topic.slug = topic.slug or make_slug(chosen.get(topic_id, topic.label), slugs)


def relabel(found: TopicMap, state: TopicState, llm: Llm) -> TopicMap:
    """Replace the generated labels with an LLM's. They stay in the state, so file names survive a change of model.

    The LLM reads the members that the generated label was chosen for, so it is asked again only when that label
    changes.
    """
    known = state.known
    members = {
        topic.topic_id: [
            found.summaries[key] for key in known[topic.topic_id].labelled_members if key in found.summaries
        ]
        for topic in found.topics
        if not topic.named_by_user and topic.topic_id in known
    }
    items = {topic_id: _item(summaries) for topic_id, summaries in members.items() if summaries}
    labels = {topic.topic_id: topic.label for topic in found.topics}
    for topic_id, answer in zip(items, llm.answers(LABEL, list(items.values())), strict=True):
        label = " ".join(answer.label.split()).strip("\"'“”.") if answer else ""
        taken = {each.casefold() for other, each in labels.items() if other != topic_id}
        if _is_label(label) and label.casefold() not in taken:
            labels[topic_id] = label
    return replace(found, topics=[replace(topic, label=labels[topic.topic_id]) for topic in found.topics])


def still_fits(topic: KnownTopic, members: Sequence[str], summaries: Mapping[str, Summary]) -> bool:
    """Return True while most members are those that the label was chosen for, and its words still occur in them."""
    then, now = set(topic.labelled_members), set(members)
    if 3 * len(then & now) < 2 * len(then | now):
        return False
    missing = set(terms(topic.label)) - FALLBACK_TERMS - set(general_terms(topic.label))
    for member in members:
        if missing:
            missing -= set(terms(summaries[member].text))
    return not missing


def _is_specific(candidate: Candidate, typicality: Mapping[str, float]) -> bool:
    """Return True if the phrase names what nearly the whole topic is about, and not one conversation in it."""
    return any(
        typicality.get(stem(word), 0.0) >= TYPICAL_NAME
        if not word_classes(word)
        else typicality.get(stem(word), 0.0) >= TYPICAL_NOUN and not candidate.paired
        for word in topic_words(candidate.text)
    )


def _phrases(members: Sequence[Summary], typicality: Mapping[str, float]) -> list[Candidate]:
    spellings: dict[str, Counter[Phrase]] = defaultdict(Counter)
    users: dict[str, dict[str, Summary]] = defaultdict(dict)
    defining: set[Phrase] = set()
    for summary in members:
        defining.update(defined := list(definitions(summary.text)))
        for phrase in chain(noun_phrases(summary.text), defined):
            key = " ".join(phrase).casefold()
            spellings[key][phrase] += 1
            users[key][summary.summary_id] = summary
    candidates = []
    for key, written in spellings.items():
        parts = terms(key)
        if parts and len(parts) == len(set(parts)):
            values = [typicality.get(part, 0.0) for part in parts]
            if defining & written.keys():
                typical = values[0]
            else:
                # Words that stood together once may have met by chance.
                typical = (max(values) + sum(values) / len(values)) / 2 * (1 if len(users[key]) > 1 else 0.75)
            candidates.append(Candidate(_spelling(written), typical, next(iter(users[key].values())).message_keys))
    candidates.sort(key=lambda candidate: -candidate.typicality)
    words = [candidate for candidate in candidates if len(candidate.words) == 1]
    return words[:WORDS_TRIED] + [candidate for candidate in candidates if len(candidate.words) > 1][:PHRASES_TRIED]


def _spelling(written: Counter[Phrase]) -> Phrase:
    """Choose a phrase's capitals. A name keeps its own, and an ordinary word loses one that opened a sentence."""
    usual = written.most_common(1)[0][0]
    words = [
        word if word_classes(word.lower()) else min(phrase[index] for phrase in written)
        for index, word in enumerate(usual)
    ]
    if words[0].istitle() and word_classes(words[0].lower()) and not any(word.istitle() for word in words[1:]):
        words[0] = words[0].lower()
    return tuple(words)


def _pairs(phrases: Sequence[Candidate]) -> list[Candidate]:
    """Return "A and B" candidates, for a topic that no single phrase sums up. Other scripts get no "and"."""
    pairs = []
    for first, second in combinations([row for row in phrases if len(row.words) < 3][:PHRASES_PAIRED], 2):
        if not {term[:4] for term in terms(first.text)} & {term[:4] for term in terms(second.text)}:
            joint = ("and",) if first.text.isascii() or second.text.isascii() else ()
            words = (*first.words, *joint, *second.words)
            typicality = (first.typicality + second.typicality) / 2
            pairs.append(Candidate(words, typicality, first.origins + second.origins, paired=True))
    return [pair for pair in pairs if len(pair.words) <= 4]


def _item(summaries: list[Summary]) -> Item:
    count = min(EXCERPTS, len(summaries))
    spread = [summaries[number * len(summaries) // count] for number in range(count)]
    excerpts = [summary.text.encode()[:EXCERPT_BYTES].decode(errors="ignore") for summary in spread]
    return Item({"excerpts": excerpts}, tuple(key for summary in spread for key in summary.message_keys))


def _is_label(label: str) -> bool:
    return bool(PLAIN_WORDS.fullmatch(label)) and len(label.split()) <= MAX_LLM_WORDS and "://" not in label
