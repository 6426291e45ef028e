import re

import pytest

from lumen_pipeline.claims.tagging import find_projects, project_at
from tests.claims.making import conversation


def project(text, names, role="summary"):
    """The project of the text's last word, if the tagger found these names."""
    (message,) = conversation((role, None, text))
    tagged = sorted(re.search(name, text).span() for name in names)
    return project_at(find_projects(message, tagged), len(text) - 2, len(text))


@pytest.mark.parametrize(
    ("text", "names", "expected"),
    [
        ("Harbour runs on Postgres.", ["Harbour"], "Harbour"),
        ("Project Harbour runs on Postgres.", ["Project Harbour"], "Harbour"),
        ("the kelpline site is slow", ["kelpline"], "kelpline"),
        ("I maintain our harbour booking service.", ["harbour"], None),
        ("Project: booking service. Fixed the harbour list.", ["harbour"], "booking service"),
        ("**Project:** Skerry (invoices)\nNothing new.", [], "Skerry"),
        ("Harbour: tried Algolia. Search is on Meilisearch.", ["Harbour", "Algolia"], "Harbour"),
        ("Harbour shipped.\n\nSkerry is on Hugo now.", ["Harbour", "Skerry"], "Skerry"),
        ("Low Water Post goes out on Mondays.", ["Low Water"], "Low Water Post"),
        ("Project: none\nA chat about soup.", [], None),
        ("Project: we talked for a while about what to build.", [], None),
    ],
)
def test_a_project_needs_a_name_or_a_label(text, names, expected):
    assert project(text, names) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Worked on Skerry. The queue is Redis now.", "Skerry"),
        ("Worked on Skerry.\n\nThe blog is on Hugo now.", None),
        ("- Skerry shipped\n- the blog is on Hugo now", None),
        ("- Skerry shipped\n  - the queue is Redis now", "Skerry"),
        ("## Skerry\n\nShipped.\n\nThe queue is Redis now.", "Skerry"),
        ("## Skerry\n\nShipped.\n\n## Blog\n\nIt is on Hugo now.", None),
        ("Skerry shipped. Kelpline is on Hugo now.", "Kelpline"),
    ],
)
def test_a_name_in_a_journal_reaches_only_its_own_part(text, expected):
    assert project(text, [name for name in ("Skerry", "Kelpline") if name in text], "user") == expected
