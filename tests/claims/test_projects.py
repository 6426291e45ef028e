import pytest

from lumen_pipeline.claims.projects import project_of
from lumen_pipeline.models.tagger import Passage


@pytest.mark.parametrize(
    ("text", "tagged", "project"),
    [
        ("Harbour runs on Postgres.", "Harbour", "Harbour"),
        ("Project Harbour runs on Postgres.", "Project Harbour", "Harbour"),
        ("the kelpline site is slow", "kelpline", "kelpline"),
        ("I maintain our harbour booking service.", "Harbour", None),
        ("Project: booking service. Fixed the harbour list.", "harbour", "booking service"),
        ("**Project:** Skerry (invoices)\nNothing new.", None, "Skerry"),
        ("Project: none\nA chat about soup.", None, None),
        ("Project: we talked for a while about what to build.", None, None),
    ],
)
def test_a_project_needs_a_name_or_a_label(text, tagged, project):
    assert project_of(Passage("summary", "", "", text), tagged) == project
