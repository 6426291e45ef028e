from datetime import date

import numpy as np
import pytest
from sentence_transformers import CrossEncoder, SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Pooling

from lumen_pipeline.core.settings.sections import ModelSettings
from lumen_pipeline.language.periods import period_of
from lumen_pipeline.language.words import content_words
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.embedder import Embedder
from lumen_pipeline.models.light import reranker
from lumen_pipeline.models.light.bert import encode

TEXTS = ["Where does Zoë live?", "kettle", "太极拳", "A long one. " * 100]


@pytest.mark.parametrize(
    ("words", "spans"),
    [
        ("on 7 July, 2025", ["2025-07-07 2025-07-08"]),
        ("on July 7th 2025", ["2025-07-07 2025-07-08"]),
        ("in 2025-12", ["2025-12-01 2026-01-01"]),
        ("in May", ["2025-05-01 2025-06-01", "2026-05-01 2026-06-01"]),
        ("last May", ["2025-05-01 2025-06-01"]),
        ("in summer 2025", ["2025-06-01 2025-09-01"]),
        ("in 2024", ["2024-01-01 2025-01-01"]),
        ("yesterday", ["2026-03-10 2026-03-11"]),
        ("last Friday", ["2026-03-06 2026-03-07"]),
        ("in the past 3 days", ["2026-03-08 2026-03-12"]),
        ("in May last year", ["2025-05-01 2025-06-01"]),
        ("last summer", ["2025-06-01 2025-09-01"]),
        ("in the morning for a week", []),
        ("last week", ["2026-03-02 2026-03-09"]),
        ("in the last week", ["2026-03-04 2026-03-12"]),
        ("next month", ["2026-04-01 2026-05-01"]),
        ("two months ago", ["2026-01-01 2026-02-01"]),
        ("since February", ["2026-02-01 9999-12-31"]),
        ("before 2025", ["0001-01-01 2025-01-01"]),
        ("between March and May 2025", ["2025-03-01 2025-06-01"]),
        ("on 31 February 2025", []),
        ("with June, who may fall", []),
        ("on port 2049a", []),
    ],
)
def test_dates_in_a_question(words, spans):
    period = period_of(f"What did I do {words}?", date(2026, 3, 11), [2025, 2026])
    assert [f"{start} {end}" for start, end in period.spans] == spans
    assert period.rest == ("What did I do ?" if spans else f"What did I do {words}?")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Zoë's CAFÉ isn't max_size", ["zoe", "cafe", "max", "size"]),
        ("用Rust写的", ["用", "rust", "写", "的", "写的"]),
        ("मैं दिल्ली में", ["मैं", "दिल्ली", "में"]),
    ],
)
def test_words(text, words):
    assert content_words(text) == words


def test_the_light_encoder_gives_the_pipelines_vectors(tmp_path):
    model = ModelSettings().embedding
    expected = Embedder(model, ResultCache(tmp_path)).embed(TEXTS, [()] * len(TEXTS))
    assert np.abs(encode(model, TEXTS) - expected).max() < 0.001


def test_another_kind_of_model_is_run_as_the_pipeline_runs_it(tmp_path):
    other = SentenceTransformer(modules=[SentenceTransformer(ModelSettings().embedding)[0], Pooling(384, "cls")])
    other.save(str(tmp_path))
    assert np.allclose(encode(str(tmp_path), TEXTS[:2]), other.encode(TEXTS[:2], normalize_embeddings=True), atol=1e-5)


def test_the_light_reranker_gives_the_models_scores():
    passages = ["Zoë lives in Oslo.", "The kettle is broken, and so is the toaster."]
    expected = CrossEncoder(reranker.MODEL).predict([(TEXTS[0], passage) for passage in passages])
    assert np.allclose(reranker.relevance(TEXTS[0], passages), expected, atol=0.02)
