"""Label topics with their own words and project, with a theme that those bear out, or with an LLM's answer."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations, count

import numpy as np
from pydantic import BaseModel

from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.topics import Summary
from lumen_pipeline.language.words import stem, word_classes
from lumen_pipeline.models.embedder import Embedder, Vectors
from lumen_pipeline.models.llm.session import Llm
from lumen_pipeline.models.llm.task import Item, Task, read_prompt
from lumen_pipeline.topics.embeddings import centroid
from lumen_pipeline.topics.state import KnownTopic, TopicState, make_slug
from lumen_pipeline.topics.terms import Phrase, definitions, distinct_terms, noun_phrases, terms, topic_words
from lumen_pipeline.topics.themes import all_themes, general_terms, theme_vectors, with_theme_capitals
from lumen_pipeline.topics.topic_map import TopicMap

MEMBERS_READ = 40
WORDS_TRIED, PHRASES_TRIED = 20, 40
PHRASES_PAIRED = 6
LONGEST_LABEL = 5

# A label's score is its cosine to the centroid, with these added and taken off.
TYPICAL_BONUS = 0.3
WORD_COST = 0.015
PAIR_COST = 0.11

# A topic's own phrase beats a theme when it has a name, or else a noun, that is this typical.
TYPICAL_NAME, TYPICAL_NOUN = 0.6, 0.8
PROJECT_SHARE, MIN_NAME_USES = 0.66, 3  # of the members, for their project or a name to lead the label
MIN_NAME_TYPICALITY = 0.5
# A theme's score is its cosine to the centroid, and a bonus for those of its words that are typical of the topic.
THEME_WORD_BONUS = 0.1
MIN_THEME_SCORE = 0.3
# A theme must also be borne out by the members. The share that have it among their nearest themes and the share that
# use a word of its label must reach this together.
NEAREST_THEMES, MIN_THEME_SUPPORT = 10, 0.79

# Otherwise the label lists up to three phrases. A phrase covers a member by its cosine, with a bonus if the member has
# its words, but only so far: a phrase that fits one member very well is no better for the others.
COVER_BONUS, FULL_COVER = 0.12, 0.42
LIST_COST = 0.035  # for each phrase after the first
PHRASES_LISTED, TITLE_LENGTH = 24, 40

FALLBACK_TERMS = set(map(stem, ("untitled", "topic", "notes")))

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


@dataclass(frozen=True, slots=True)
class Survey:
    """What a topic's words tell, before the encoder has seen them."""

    central: list[Summary]
    """The members that are nearest to the centroid."""
    vectors: Vectors
    """Theirs."""
    centre: Vectors
    uses: Counter[str]
    """How many members use each term."""
    typicality: dict[str, float]
    """The share of the members that use a term, times the share of its uses that are theirs."""
    phrases: list[Candidate]


class Labeller:
    """Word counts find the phrases that are typical of a topic, and the encoder picks the one nearest its centroid."""

    def __init__(self, summaries: Sequence[Summary], embedder: Embedder) -> None:
        self._embedder = embedder
        self._themes = theme_vectors(embedder)
        self._theme_terms = [distinct_terms(f"{theme.text} {theme.fillers}") for theme in all_themes()]
        self._frequency = Counter(chain.from_iterable(distinct_terms(summary.text) for summary in summaries))

    def survey(self, topics: Sequence[tuple[Sequence[Summary], Vectors]]) -> list[Survey]:
        """Survey each topic's members. All phrases are embedded at once: one topic's would keep only one core busy."""
        surveys = []
        for members, vectors in topics:
            centre = centroid(vectors)
            rows = np.argsort(-(vectors @ centre), kind="stable")[:MEMBERS_READ]
            central = [members[row] for row in rows]
            uses = Counter(term for summary in members for term in distinct_terms(summary.text))
            typicality = {term: used / len(members) * used / self._frequency[term] for term, used in uses.items()}
            surveys.append(Survey(central, vectors[rows], centre, uses, typicality, _phrases(central, typicality)))
        self._embed([phrase for survey in surveys for phrase in survey.phrases])
        return surveys

    def label(self, survey: Survey, taken: Collection[str], project: str = "") -> str:
        """Return a label of two to five words that, casefolded, is not in `taken`. `project` is the members' own."""
        central, centre, typicality = survey.central, survey.centre, survey.typicality
        phrases = self._ranked(survey.phrases, centre)
        candidates = self._ranked([row for row in phrases if len(row.words) > 1] + _pairs(phrases), centre)
        is_specific = bool(candidates) and _is_specific(candidates[0], typicality)
        texts = chain(
            () if is_specific else self._theme(central, survey.vectors, survey.uses, typicality),
            () if is_specific else self._lists(phrases, central, survey.vectors),
            (with_theme_capitals(candidate.text) for candidate in candidates),
            (f"{phrase.text} notes" for phrase in phrases if len(phrase.words) == 1),
            (f"Untitled topic {number}" for number in count(1)),
        )
        project = project or _shared_name(central, typicality)
        return next(label for text in texts if (label := _with_project(text, project)).casefold() not in taken)

    def _theme(
        self, members: Sequence[Summary], vectors: Vectors, uses: Counter[str], typicality: Mapping[str, float]
    ) -> list[str]:
        """Return the label of the best theme, if it fits. The second best would mislead, so it is never offered."""
        shared = np.array([sum(typicality.get(term, 0.0) for term in used) for used in self._theme_terms])
        scores = np.where(shared > 0, self._themes @ centroid(vectors) + THEME_WORD_BONUS * np.sqrt(shared), 0)
        best, cosines = scores.argmax(), vectors @ self._themes.T
        label = all_themes()[best].label_for(uses)
        near = np.mean((cosines > cosines[:, [best]]).sum(axis=1) < NEAREST_THEMES)
        worded = np.mean([not distinct_terms(label).isdisjoint(distinct_terms(member.text)) for member in members])
        return [label] if scores[best] >= MIN_THEME_SCORE and near + worded >= MIN_THEME_SUPPORT else []

    def _lists(self, phrases: Sequence[Candidate], members: Sequence[Summary], vectors: Vectors) -> Iterator[str]:
        """Yield the phrase, or the list of phrases, that covers the members best: "Invoices, queues and alerts"."""
        used = [distinct_terms(member.text) for member in members]
        openings = [member.text.partition("\n")[0][:TITLE_LENGTH].casefold() for member in members]

        def is_subject(phrase: Candidate) -> bool:
            """What one member says in passing is not what the topic is about. What it opens with may be."""
            shared = sum(distinct_terms(phrase.text) <= each for each in used) > 1
            return shared or any(phrase.text.casefold() in opening for opening in openings)

        short = [each for each in phrases if len(each.words) < 3 and each.text.isascii() and is_subject(each)]
        if not (short := short[:PHRASES_LISTED]):
            return
        wanted = [distinct_terms(each.text) for each in short]
        cover = self._embed(short) @ vectors.T
        cover = np.minimum(
            cover + COVER_BONUS * np.array([[own <= all_ for all_ in used] for own in wanted]), FULL_COVER
        )
        scores = {}
        for rows in chain.from_iterable(combinations(range(len(short)), size) for size in (1, 2, 3)):
            stems = [term[:4] for row in rows for term in wanted[row]]
            length = sum(len(short[row].words) for row in rows) + (len(rows) > 1)
            if 2 <= length <= LONGEST_LABEL and len(stems) == len(set(stems)):
                scores[rows] = round(float(cover[list(rows)].max(axis=0).mean()) - LIST_COST * len(rows), 4)
        if scores:
            *firsts, last = (" ".join(short[row].words) for row in max(scores, key=scores.__getitem__))
            listed = f"{', '.join(firsts)} and {last}" if firsts else last
            yield with_theme_capitals(Candidate(tuple(listed.split()), 0, ()).text)

    def _embed(self, candidates: Sequence[Candidate]) -> Vectors:
        return self._embedder.embed([each.text for each in candidates], [each.origins for each in candidates])

    def _ranked(self, candidates: Sequence[Candidate], centre: Vectors) -> list[Candidate]:
        vectors = self._embed(candidates)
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
    read_projects: Callable[[], Mapping[str, str]],
) -> None:
    """Label the topics that are new or have outgrown their label. The larger topic has the first choice.

    `chosen` are the user's labels. No label is generated for their topics, and only the file names made from them enter
    the state. `read_projects` gives the project of each conversation that has one.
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
    unnamed = [key for key in members if not known[key].label and key not in chosen]
    if unnamed:
        unnamed.sort(key=lambda key: (-len(members[key]), members[key], key))
        labeller, projects = Labeller(list(summaries.values()), embedder), read_projects()
        owns = [[summaries[member] for member in members[topic_id]] for topic_id in unnamed]
        surveys = labeller.survey([(own, np.array([vectors[row.summary_id] for row in own])) for own in owns])
        for topic_id, own, survey in zip(unnamed, owns, surveys, strict=True):
            ((project, size),) = Counter(projects.get(row.conversation_key, "") for row in own).most_common(1)
            topic = known[topic_id]
            topic.label = labeller.label(survey, taken, project if size >= PROJECT_SHARE * len(own) else "")
            topic.labelled_members = list(members[topic_id])
            taken.add(topic.label.casefold())
    _name_files(state, members, chosen)


def _name_files(state: TopicState, members: Mapping[str, list[str]], chosen: Mapping[str, str]) -> None:
    """Give each topic a file name. It follows the user's label, but not a generated one, which changes by itself."""
    known = state.known
    for topic_id in members:
        topic, label_hash = known[topic_id], content_hash(chosen[topic_id]) if topic_id in chosen else ""
        if topic.chosen_hash != label_hash:
            topic.slug, topic.chosen_hash = "", label_hash
    for topic_id in sorted(members, key=lambda key: (key not in chosen, -len(members[key]), members[key], key)):
        topic = known[topic_id]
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
    own = topic.label.rpartition(": ")[2]  # a project's name comes from the source, and not from the text
    missing = distinct_terms(own) - FALLBACK_TERMS - set(general_terms(own))
    for member in members:
        if missing:
            missing -= distinct_terms(summaries[member].text)
    return not missing


def _shared_name(members: Sequence[Summary], typicality: Mapping[str, float]) -> str:
    """Return a name that most members use and few others do, if there is one. It may also be a word, like Granary."""
    uses = Counter(word for member in members for word in set(re.findall(r"[^\W\d_]{3,}", member.text)))
    enough = max(MIN_NAME_USES, PROJECT_SHARE * len(members))
    names = [word for word, number in uses.items() if word.istitle() and number >= max(enough, 3 * uses[word.lower()])]
    score, name = max(((typicality.get(stem(name.lower()), 0.0), name) for name in names), default=(0.0, ""))
    return name if score >= MIN_NAME_TYPICALITY else ""


def _with_project(label: str, project: str) -> str:
    """Lead the label with the project's name, and cut a list short if that makes it too long."""
    if not project or project.casefold() in label.casefold():
        return label
    first, *rest = label.split()
    words = [*f"{project}:".split(), first.lower() if word_classes(first.lower().rstrip(",")) else first, *rest]
    if len(words) <= LONGEST_LABEL:
        return " ".join(words)
    shorter = re.sub(r"^(.*), (.*) and .*|^(.*) and .*", lambda parts: parts[3] or f"{parts[1]} and {parts[2]}", label)
    return label if shorter == label else _with_project(shorter, project)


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
