import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from lumen_pipeline.core.settings.sections import TopicSettings
from lumen_pipeline.topics.cluster import cluster
from lumen_pipeline.topics.embeddings import unit

THEMES = unit(np.random.default_rng(1).normal(size=(200, 96)))


def blobs(sizes, spread=1.0):
    random = np.random.default_rng(0)
    truth = np.repeat(np.arange(len(sizes)), sizes)
    centres = unit(random.normal(size=(len(sizes), 96)))
    return unit(centres[truth] + spread * unit(random.normal(size=(len(truth), 96)))), truth


@pytest.mark.parametrize(
    "sizes", [[5, 5, 5], [5] * 6, [20, 8, 4, 3], [6] * 8, [50, 20, 5, 5], [5] * 30, [600] + [20] * 25], ids=str
)
def test_groups_of_any_number_and_size_are_found(sizes):
    vectors, truth = blobs(sizes)
    assert adjusted_rand_score(truth, cluster(vectors, [""] * len(truth), THEMES, TopicSettings())) > 0.9


@pytest.mark.parametrize("size", [8, 12])
def test_the_same_input_gives_the_same_clusters(size):
    vectors, _ = blobs([size] * 5, spread=2.5)
    first, second = (cluster(vectors, [""] * len(vectors), THEMES, TopicSettings()) for _ in range(2))
    assert first.tolist() == second.tolist()


@pytest.mark.parametrize("count", [2, 20, 40, 60])
def test_copies_of_one_text_are_one_cluster(count):
    vectors, _ = blobs([count], spread=0)
    assert set(cluster(vectors, ["daily status report"] * count, THEMES, TopicSettings())) == {0}
