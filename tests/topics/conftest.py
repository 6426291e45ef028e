from datetime import datetime, timedelta

import pytest

from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.core.settings.sections import ModelSettings
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.embedder import Embedder
from lumen_pipeline.topics.summaries import summarize

# Model-written.
SUBJECTS = {
    "bread": [
        "My sourdough starter smells of acetone. How often should I feed it flour?",
        "The sourdough loaf came out dense. Was the dough underproofed?",
        "Which flour gives sourdough bread an open crumb?",
        "How long should sourdough dough rest in the fridge before baking?",
        "Can I bake sourdough bread without a Dutch oven?",
        "My sourdough starter doubles in four hours. Is it ready for a loaf?",
    ],
    "cello": [
        "My cello bow squeaks on the A string. Too much rosin?",
        "How do I practise vibrato on the cello without tensing my wrist?",
        "Which Bach suite should I bring to my cello teacher first?",
        "My cello strings are two years old. When do I change them?",
        "Thumb position on the cello hurts. Which scales help my practice?",
        "How do I keep the cello bow straight during long notes?",
    ],
    "tax": [
        "Can I deduct a home office on my tax return as a freelancer?",
        "When is the deadline for the quarterly income tax payment?",
        "I lost receipts for expenses on my tax return. What will the accountant need?",
        "How is freelance income from abroad declared on a tax return?",
        "The tax office sent a penalty for a late return. Can I appeal?",
        "Do pension payments lower my income tax this year?",
    ],
}


def _message(conversation, text, position=0, role="user", day=0, **fields):
    key, said_at = f"{conversation}/{position}", datetime(2026, 3, 1) + timedelta(days=day, seconds=position)
    return Message(key, conversation, conversation, key, "s", position, role, None, said_at, False, text, **fields)


@pytest.fixture
def message():
    return _message


@pytest.fixture
def talks():
    """Summaries of the first `count` conversations on each named subject."""

    def build(*subjects, count=6):
        return summarize(
            [_message(f"{name}-{n}", text, day=n) for name in subjects for n, text in enumerate(SUBJECTS[name][:count])]
        )

    return build


@pytest.fixture(scope="session")
def results(tmp_path_factory):
    return ResultCache(tmp_path_factory.mktemp("results"))


@pytest.fixture
def embedder(results):
    return Embedder(ModelSettings().embedding, results)
