"""Filing claims under sections and topics, with the real encoder."""

import pytest

from lumen_pipeline.core.rows.claims import Claim
from lumen_pipeline.core.rows.entities import Entity
from lumen_pipeline.core.rows.topics import Topic, TopicMember
from lumen_pipeline.synthesis import filing as stage
from lumen_pipeline.synthesis.filing import file_claims
from lumen_pipeline.topics.topic_map import TopicMap

LABELS = {"bread": "Sourdough bread", "cello": "Cello practice", "tax": "Tax return"}


@pytest.fixture
def file(talks, embedder):
    """File one statement that was made in a conversation about bread."""
    summaries = {row.summary_id: row for row in talks(*LABELS)}
    members = [
        TopicMember(row.conversation_id.split("-")[0], key, row.conversation_key, row.conversation_id, 0.8)
        for key, row in summaries.items()
    ]
    (said,) = (row for row in summaries.values() if row.conversation_id == "bread-0")

    def run(statement, labels=LABELS, generated=LABELS, project=None):
        claim = Claim(
            "c", "Noor", statement, "factual", "stated", "situation", "Noor", said.message_keys[0], "hash",
            said.conversation_key, 0, "quote", 0, 5, said.said_at, False, entity_id=project,
        )  # fmt: skip
        topic_map = TopicMap([Topic(key, label, key) for key, label in labels.items()], members, [], [], summaries)
        entities = [Entity(name, name, "project") for name in ("Crumb", "Rosin")]
        (filing,) = file_claims([claim], entities, [], topic_map, generated, embedder)
        return filing

    return run


@pytest.mark.parametrize(
    ("statement", "facet", "topic_id"),
    [
        ("Noor bakes two loaves every Saturday.", "tastes", "bread"),
        ("Noor has played the cello since childhood.", "tastes", "cello"),
        ("Noor's beagle is called Moss.", "people", None),
        ("Noor has moved to Antwerp.", "residence", None),
        ("Noor is a crane operator at the port.", "employer", None),
        ("Noor wants the assistant to reply in Dutch.", "instructions", None),
    ],
)
def test_a_claim_is_filed_by_its_own_meaning(file, statement, facet, topic_id, monkeypatch):
    filing = file(statement)
    assert (filing.facet, filing.topic_id) == (facet, topic_id)
    monkeypatch.setattr(stage, "TOPICS_AT_ONCE", 1)
    assert file(statement) == filing


@pytest.mark.parametrize(
    ("statement", "section"),
    [
        ("In Noor's project, every handler must check its input.", "conventions"),
        ("Noor's project chose Caddy over Apache because it renews certificates.", "decisions"),
        ("The empty basket was caused by a stale cookie.", "fixes"),
        ("Noor's project is written in Elixir.", "overview"),
    ],
)
def test_a_projects_claim_has_its_section(file, statement, section):
    assert file(statement).project_section == section


@pytest.mark.parametrize("generated", [LABELS, {}])
def test_a_label_in_private_words_takes_nothing_from_its_topic(file, generated):
    assert file("Noor bakes two loaves every Saturday.", LABELS | {"bread": "Q3"}, generated).topic_id == "bread"


def test_a_projects_claim_goes_to_the_topic_that_names_the_project(file):
    labels = LABELS | {"bread": "Crumb: sourdough bread", "cello": "Rosin app"}
    assert file("Noor's project times sourdough bread.", labels, labels, "Rosin").topic_id == "cello"
