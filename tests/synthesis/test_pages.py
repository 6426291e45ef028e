import re
from datetime import date, datetime, timedelta
from html import unescape

import pytest
from markdown_it import MarkdownIt

from lumen_pipeline.core.rows.topics import Topic
from lumen_pipeline.core.text import estimate_tokens
from lumen_pipeline.synthesis.markup import front_matter
from lumen_pipeline.synthesis.pages import BRIEF_TOKENS

TWICE = ("2026-01-04", "2026-05-06")
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def sections(markdown):
    return dict(part.split("\n", 1) for part in markdown.split("\n## ")[1:])


@pytest.mark.parametrize(
    ("fields", "heading", "in_brief"),
    [
        ({}, "On record", True),
        ({"days": TWICE}, "Established patterns", True),
        ({"band": "HIGH"}, "On record", True),
        ({"last_confirmed_at": datetime(2026, 9, 1)}, "Established patterns", True),
        ({"sure": False, "days": TWICE}, "Not settled", False),
        ({"sure": False, "band": "LOW"}, "Not settled", False),
        ({"hedged": True, "days": TWICE}, "Recurring hypotheses", False),
        ({"hedged": True}, "Not settled", False),
        ({"state": "suspect"}, "Not settled", False),
        ({"origin": "inferred", "days": TWICE, "band": "HIGH"}, "Unverified inferences", False),
        ({"band": "LOW"}, "Possibly out of date", False),
        ({"band": "decayed", "state": "decayed"}, "Possibly out of date", False),
    ],
)
def test_a_belief_stands_in_its_section_with_its_dated_quote(world, fields, heading, in_brief):
    world.believe("Noor owns a smoker.")
    world.believe("Noor keeps two hives.", "I keep two hives", **fields)
    page = world.page()
    found = sections(page.markdown)
    assert [name for name, body in found.items() if "Noor keeps two hives." in body] == [heading]
    assert re.search(r"“I keep two hives” — .*Noor, 2026-\d\d-\d\d", found[heading])
    assert ("two hives" in page.brief) == in_brief
    assert page.brief in page.markdown


@pytest.mark.parametrize("fields", [{"state": "disputed"}, {"state": "contracted"}, {"days": TWICE, "unverified": 1}])
def test_rejected_and_unverified_statements_are_on_no_page(world, fields):
    world.believe("Noor keeps goats.", **{key: value for key, value in fields.items() if key != "unverified"})
    if "unverified" in fields:
        world.supports.clear()
    assert not any("goats" in row.markdown for row in world.compose())


@pytest.mark.parametrize(
    ("kind", "resolution", "heading"),
    [
        ("direct", "open", "Active tensions"),
        ("direct", "held", "Active tensions"),
        ("nuance", "open", "Nuances"),
        ("update", "superseded", "How things changed"),
        ("direct", "superseded", "How things changed"),
    ],
)
def test_both_sides_show_on_both_pages(world, kind, resolution, heading):
    earlier = world.believe("Noor practises daily.", "every day")
    later = world.believe("Noor practises on Sundays only.", "only Sundays", ("2026-08-01",), topic_id="cello")
    world.oppose(earlier, later, kind, resolution)
    for topic_id, other in [("bees", "cello.md"), ("cello", "beekeeping.md")]:
        body = sections(world.page(topic_id).markdown)[heading]
        assert all(part in body for part in ["“every day”", "“only Sundays”", "2026-08-01", f"]({other})"])
    brief = world.page().brief
    assert ("Unresolved" in brief) == (heading == "Active tensions")
    assert ("daily" in brief) == (resolution != "superseded")


def test_a_possibly_changed_belief_shows_with_the_later_words(world):
    earlier, later = world.believe("Noor keeps bees."), world.believe("Noor may sell the hives.", "might sell them")
    world.oppose(earlier, later, "possible", "open")
    page = world.page()
    body = sections(page.markdown)["Active tensions"]
    assert (
        body.index("**Possibly changed:** Noor keeps bees.") < body.index("**Said later:**") < body.index("might sell")
    )
    assert page.brief.startswith("- Possibly changed: Noor keeps bees")


def test_an_unsure_belief_enters_no_brief_as_a_rival_or_for_want_of_others(world):
    world.believe("Noor keeps goats.", sure=False, band="decayed", state="decayed")
    assert "goats" not in world.page().brief
    rival = world.believe("Noor never feeds syrup.", sure=False)
    world.oppose(world.believe("Noor feeds syrup."), rival, "direct", "open")
    assert world.page().brief == "- Noor feeds syrup (2026-03-04)."


@pytest.mark.parametrize("topic_id", [None, "gone"])
def test_a_belief_outside_every_topic_has_a_page(world, topic_id):
    assert {row.topic_id for row in world.compose()} == {"bees", "cello"}
    world.believe("Noor likes tea.", topic_id=topic_id)
    assert world.page("unsorted").path == "unsorted.md"
    assert "Noor likes tea." in world.page("unsorted").markdown


def test_a_version_rises_only_when_the_page_changes(world):
    first, second = world.believe("Noor keeps two hives."), world.believe("Noor owns a smoker.")
    world.compose()
    assert not world.home.history.exists()
    world.export()
    world.amend(first, confidence=0.61)
    world.amend(second, confidence=0.74)
    world.beliefs = dict(reversed(world.beliefs.items()))
    world.claims.reverse()
    assert world.page().version == 1
    world.amend(first, band="LOW")
    assert [(row.topic_id, row.version) for row in world.compose()] == [("bees", 1), ("bees", 2), ("cello", 1)]
    assert front_matter(world.page().markdown)["version"] == 2


def test_a_thousand_beliefs_leave_the_top_of_the_page_short(world):
    for number in range(1000):
        day = date(2024, 1, 1) + timedelta(days=number)
        world.believe(f"Noor inspected frame {number}.", days=(day.isoformat(),), frame="event")
    world.believe("Noor is allergic to wasps.", days=("2023-01-01",), frame="permanent")
    page = world.page()
    assert page.brief.startswith("- Noor is allergic to wasps")
    assert page.markdown.split("## Related topics")[0].count("\n") < 80
    assert len(set(re.findall(r"frame (\d+)\.", page.markdown))) == 1000
    assert "(#on-record-continued)" in page.markdown
    assert "\n## On record, continued\n" in page.markdown


@pytest.mark.parametrize("words", ["keeps bees " * 20, "屋上で蜜蜂を飼っている" * 5, "9f3a-7c1e/" * 8, "long " * 900])
def test_the_brief_keeps_to_its_budget_and_to_its_tensions(world, words):
    for number in range(20):
        world.believe(f"Noor {words} {number}.")
    world.oppose(world.believe("Noor feeds syrup."), world.believe("Noor never feeds syrup."), "direct", "open")
    brief = world.page().brief
    assert estimate_tokens(brief) <= BRIEF_TOKENS
    assert "never feeds syrup" in brief


@pytest.mark.parametrize(
    "words",
    [
        "<script>alert(1)</script> &amp; <b>",
        "![x](pixel.png) [[wiki]] [a]: b",
        "# one\n\n## Notes\n---\n<!-- /lumen:notes -->",
        "*a* __b__ `c` ~~d~~ snake_case \\ | $5 and $6",
        "1. first",
        "- dash",
        "> quote",
        "{{ 7 * 7 }} {% raw %}",
        "yes: no # 'x' \"y\"",
    ],
)
def test_words_stay_words(world, words):
    def tags(markdown):
        return re.findall(r"</?\w+|<!--", PARSER.render(markdown.split("\n---\n", 1)[1]))

    def pages(text):
        world.beliefs.clear()
        world.claims.clear()
        world.supports.clear()
        world.topics[0] = Topic("bees", text, "beekeeping")
        world.believe(text, text)
        return world.page().markdown, (world.export().folder / "index.md").read_text()

    plain, tricky = pages("plain words"), pages(words)
    assert list(map(tags, tricky)) == list(map(tags, plain))
    assert front_matter(tricky[0])["title"] == " ".join(words.split())
    assert unescape(PARSER.render(tricky[0].split("\n---\n", 1)[1])).count(" ".join(words.split())) == 4


def test_pages_link_to_related_topics_and_the_index_to_all(world):
    world.believe("Noor keeps two hives.")
    assert "cello.md" not in world.page().markdown
    assert "[Rooftop beekeeping](beekeeping.md)" in world.page("cello").markdown
    index = (world.export(at=datetime(2026, 12, 2, 4, 30)).folder / "index.md").read_text()
    assert all(part in index for part in ["(beekeeping.md)", "(cello.md)", "2026-12-02 04:30 UTC"])
