from collections import Counter

import numpy as np
import pytest

from lumen_pipeline.topics.embeddings import current_vectors
from lumen_pipeline.topics.labels import Labeller, still_fits
from lumen_pipeline.topics.similarity import SimilaritySpace
from lumen_pipeline.topics.state import KnownTopic
from lumen_pipeline.topics.summaries import summarize
from lumen_pipeline.topics.terms import terms
from lumen_pipeline.topics.themes import all_themes, theme_vectors, with_theme_capitals

# Model-written.
VEHICLE = [
    "The brakes squeal whenever I slow down.",
    "My mechanic wants 600 for a new clutch.",
    "An orange engine light came on this morning.",
    "Are winter tyres worth it on a small car?",
]
CARE = [
    "Dad fell in the hall and refuses a walking frame.",
    "Dad forgets his pills. Is it dementia?",
    "What should I ask when visiting a care home?",
    "How do I get power of attorney for an elderly parent?",
]


@pytest.fixture
def summaries_of(message):
    return lambda texts: summarize([message(f"c{n}", text, day=n) for n, text in enumerate(texts)])


def test_every_theme_gives_labels_of_its_own_and_of_the_right_length():
    labels = [theme.label for theme in all_themes()]
    assert len(labels) == len(set(labels))
    labels += [theme.form.format(filler) for theme in all_themes() for filler in theme.fillers.split()]
    assert all(2 <= len(label.split()) <= 4 for label in labels)
    assert all(theme.label_for(Counter()) == theme.label for theme in all_themes())


def test_a_phrase_that_a_theme_also_gives_takes_its_capitals():
    assert with_theme_capitals("Learning portuguese") == "Learning Portuguese"
    assert with_theme_capitals("Learning curves") == "Learning curves"


def test_themes_draw_together_texts_that_share_no_words(summaries_of, talks, embedder):
    summaries = summaries_of(VEHICLE) + talks("bread", "cello", "tax")
    space = SimilaritySpace.of(current_vectors(summaries, [], embedder), [row.text for row in summaries])
    plain, themed = (
        view.similarities(slice(4))[np.triu_indices(4, 1)].mean()
        for view in (space.centred(), space.themed(theme_vectors(embedder)))
    )
    assert themed > plain


@pytest.fixture
def label_of(talks, embedder):
    def label(members, taken=(), project=""):
        labeller = Labeller(members + talks("bread"), embedder)
        (survey,) = labeller.survey([(members, current_vectors(members, [], embedder))])
        return labeller.label(survey, taken, project)

    return label


@pytest.mark.parametrize(("texts", "label"), [(VEHICLE, "Vehicle upkeep"), (CARE, "Dad's care")])
def test_a_topic_without_a_typical_phrase_is_named_by_its_theme(summaries_of, label_of, texts, label):
    members = summaries_of(texts)
    assert label_of(members) == label
    assert label_of(members, taken={label.casefold()}) != label


@pytest.mark.parametrize(("label", "fits"), [("Vehicle upkeep", True), ("Dad's care", False)])
def test_only_the_words_taken_from_a_topic_must_stay_in_it(summaries_of, label, fits):
    summaries = {row.summary_id: row for row in summaries_of(VEHICLE)}
    topic = KnownTopic(members=list(summaries), labelled_members=list(summaries), centroid=[], label=label)
    assert still_fits(topic, topic.members, summaries) == fits


def test_a_theme_that_the_members_do_not_bear_out_gives_way_to_their_own_words(summaries_of, label_of):
    members = summaries_of(["Insurance renewal quote", "Origami crane folds", "Origami paper", "Hammock knots"])
    label = label_of(members)
    assert "origami" in label.lower() and set(terms(label)) <= set(terms(" ".join(row.text for row in members)))


def test_a_label_is_led_by_the_project_of_its_members(summaries_of, label_of):
    members = summaries_of(VEHICLE)
    label = label_of(members, project="fleet")
    assert label == "fleet: vehicle upkeep"
    summaries = {row.summary_id: row for row in members}
    topic = KnownTopic(members=list(summaries), labelled_members=list(summaries), centroid=[], label=label)
    assert still_fits(topic, topic.members, summaries)
