import pytest

from lumen_pipeline.core.rows.pages import Filing
from lumen_pipeline.synthesis.mentions import Mentions
from lumen_pipeline.synthesis.placement import PROFILE_LINES
from tests.synthesis.test_pages import body, sections

FADED = {"state": "decayed", "band": "decayed"}


def placed(world):
    return {row.belief_id: row for row in world.rows().sections}


@pytest.mark.parametrize("fields", [{}, {"sure": False}, FADED, {"state": "suspect"}, {"hedged": True}])
def test_allergy_home_and_employer_never_fall_off_the_profile(world, fields):
    essentials = {
        "Noor is allergic to wasps.": "tastes",
        "Noor's tongue swells after walnuts.": "allergy",
        "Noor lives in Ghent.": "residence",
        "Noor works at the port.": "employer",
        "Noor's son is allergic to eggs.": "people",
    }
    ids = [world.believe(each, days=["2019-01-01"], facet=facet, **fields) for each, facet in essentials.items()]
    for number in range(20):
        for facet in ("tastes", "work", "people", "health", "instructions", "medicine", "plans"):
            world.believe(f"Noor has {facet} {number}.", days=["2026-01-01", "2026-02-01"], facet=facet, band="HIGH")
    profile, rows = body(world.page("profile").markdown), placed(world)
    assert all(each in profile for each in essentials)
    assert all(rows[key].essential for key in ids) and {rows[key].rank for key in ids[:4]} == {1, 2, 3, 4}
    assert profile.count("\n- ") == PROFILE_LINES == sum(row.on_profile for row in rows.values())


def test_later_doubtful_jobs_do_not_push_out_the_sure_one(world):
    world.believe("Noor works at the port.", facet="employer")
    for number in range(5):
        world.believe(f"Noor is a pirate of rank {number}.", days=["2026-09-01"], facet="employer", sure=False)
    assert "at the port" in world.page("profile").markdown


def test_what_ends_a_job_takes_its_place_and_nothing_ended_or_unsure_is_shown(world):
    old = world.believe("Noor works at the port.", facet="employer")
    new = world.believe("Noor has accepted the museum's offer.", days=["2026-05-01"], facet="plans", **FADED)
    world.oppose(old, new, "update", "superseded")
    world.believe("Noor likes opera.", facet="tastes", sure=False)
    ((heading, lines),) = sections(body(world.page("profile").markdown)).items()
    assert heading == "[Work and study](profile/work.md)"
    assert lines.strip() == "- **May be out of date:** Noor has accepted the museum's offer. *(May 2026)*[^1]"


@pytest.mark.parametrize(
    ("statement", "section"),
    [
        ("Noor lives in Antwerp.", "home"),
        ("Noor works at a shipping firm.", "work"),
        ("Noor is allergic to lupin.", "health"),
        ("Noor's brother is a baker.", "people"),
        ("Noor wants the assistant to reply in Dutch.", "instructions"),
    ],
)
def test_the_users_own_words_are_filed_with_no_encoder(world, statement, section):
    key = world.believe(statement, days=["2026-01-01"], origin="declared")
    world.supports.clear()
    assert placed(world)[key].section == section and statement in world.page("profile").markdown


def test_a_correction_stays_in_its_project_and_section(world):
    shop = world.know("shop", "project")
    old = world.believe("Noor's project needs tabs.", entity_id=shop)
    new = world.believe("Four spaces.", days=["2026-05-01"], origin="declared", subject="Shop")
    world.supports.pop()
    world.filings.append(Filing("m0", "other", 0.2, "conventions"))
    world.oppose(old, new, "update", "superseded")
    assert (placed(world)[new].project_id, placed(world)[new].section) == (shop, "conventions")
    assert "### Conventions\n\n- Four spaces." in world.page(shop).markdown
    assert "Four spaces" not in world.page("profile").markdown


def test_a_page_needs_enough_to_say_and_takes_what_names_its_subject(world):
    ida, tom = world.know("Ida", "person"), world.know("Tom", "person")
    dog, van = world.know("Bo", "thing"), world.know("Noor's van", "thing")
    world.believe("Ida sells wax.", entity_id=ida)
    world.believe("Noor owes Ida a visit.", facet="plans")
    world.believe("Tom is tall.", entity_id=tom)
    for number in range(2):
        world.believe(f"Bo knows trick {number}.", entity_id=dog, facet="tastes")
        world.believe(f"Noor's van has dent {number}.", entity_id=van, facet="things")
    assert {row.path for row in world.compose() if row.path.startswith("people/")} == {"people/ida.md", "people/bo.md"}
    assert "owes Ida" in world.page(ida).markdown and "Tom is tall." in world.page("profile.people").markdown


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("Noor will meet Will's sister.", ["Will"]),
        ("Noor will go in May.", []),
        ("Noor's dad uses ledger-api.", ["Piet", "ledger-api"]),
        ("Ida's dad is ill.", []),
        ("Noor met Sam, and the app broke.", []),
    ],
)
def test_a_mention_is_a_name_that_only_one_entity_has(world, text, named):
    for name, *others in [("Will",), ("May",), ("Piet", "my dad"), ("Sam Lee", "Sam"), ("Sam Roe", "Sam")]:
        world.know(name, "person", *others)
    world.know("ledger-api", "project", "the app")
    found = Mentions(world.entities, world.names).in_text(text)
    assert [entity.name for entity in world.entities if entity.entity_id in found] == named
