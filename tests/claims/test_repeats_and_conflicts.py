import random
from dataclasses import replace
from datetime import datetime

import pytest

from lumen_pipeline.claims.contradictions import find_conflicts, find_declared_conflicts
from lumen_pipeline.claims.deduplication import deduplicate
from lumen_pipeline.claims.neighbours import earlier_neighbours
from lumen_pipeline.core.rows.claims import DeclaredStatement
from lumen_pipeline.core.settings import Settings
from lumen_pipeline.core.settings.sections import ClaimSettings
from tests.claims.making import claims_over_time


def relate(models, claims):
    groupings = deduplicate(claims, models.embedder, models.pairs, ClaimSettings())
    return groupings, find_conflicts(claims, groupings, models.embedder, models.pairs, ClaimSettings())


def groups(groupings):
    return len({grouping.group_id for grouping in groupings})


def test_a_repeat_in_other_words_joins_the_first_claim(models):
    claims = claims_over_time(
        "Tove is allergic to peanuts.", "Tove has a peanut allergy.", "Tove is allergic to peanuts."
    )
    groupings, conflicts = relate(models, claims)
    assert {grouping.group_id for grouping in groupings} == {claims[0].claim_id}
    assert conflicts == []


@pytest.mark.parametrize(
    "statements",
    [
        ("Tove eats meat.", "Tove does not eat meat."),
        ("Tove loves working from home.", "Tove hates working from home."),
        ("Tove's rent is 900 a month.", "Tove's rent is 950 a month."),
    ],
)
def test_opposites_clash_and_never_merge(models, statements):
    groupings, conflicts = relate(models, claims_over_time(*statements))
    assert groups(groupings) == 2
    assert [conflict.kind in ("update", "direct") for conflict in conflicts] == [True]


@pytest.mark.parametrize(
    "statements",
    [
        ("Tove likes tea.", "Tove likes hiking."),
        ("Tove's 5k best is 24:10.", "Tove's marathon best is 4:02."),
        ("Tove's sister lives in Lund.", "Tove lives in Bergen."),
        ("Tove speaks Danish.", "Tove speaks Spanish."),
    ],
)
def test_unrelated_facts_retire_nothing(models, statements):
    groupings, conflicts = relate(models, claims_over_time(*statements))
    assert groups(groupings) == 2
    assert [conflict for conflict in conflicts if conflict.kind != "nuance"] == []


@pytest.mark.parametrize("step", [1, -1])
def test_a_claim_that_says_more_is_no_repeat_of_one_that_says_less(models, step):
    statements = ("Tove owns a dog.", "Tove owns a deaf dog that she found in Portugal.")
    groupings, _ = relate(models, claims_over_time(*statements[::step]))
    assert groups(groupings) == 2


def test_a_new_employer_updates_the_old(models):
    old, new = claims_over_time("Tove works at Nordlys.", "Tove left Nordlys and now works at Havbris.")
    _, (conflict,) = relate(models, [old, replace(new, marks_change=True)])
    assert (conflict.earlier_claim_id, conflict.later_claim_id, conflict.kind) == (old.claim_id, new.claim_id, "update")


def test_a_doubtful_claim_is_no_update(models):
    old, new = claims_over_time("Tove works at Nordlys.", "Tove left Nordlys and now works at Havbris.")
    _, conflicts = relate(models, [old, replace(new, hedged=True)])
    assert [conflict.kind for conflict in conflicts] == ["possible"]


def test_a_hedged_view_replaces_a_firm_one(models):
    old, new = claims_over_time("Tove prefers tea to coffee.", "Tove probably prefers coffee to tea now.")
    _, conflicts = relate(models, [replace(old, frame="preference"), replace(new, hedged=True, marks_change=True)])
    assert [conflict.kind for conflict in conflicts] == ["update"]


def test_the_spelling_of_a_subject_keeps_no_claims_apart(models):
    old, new = claims_over_time("Kelp is hosted on Heroku.", "Kelpline has moved from Heroku to Render.")
    _, conflicts = relate(models, [replace(old, subject="Kelp"), replace(new, subject="Kelpline")])
    assert [conflict.kind for conflict in conflicts] == ["update"]


def test_never_against_for_years_is_direct(models):
    _, (conflict,) = relate(
        models, claims_over_time("Tove has never owned a car.", "Tove has owned a car for ten years.")
    )
    assert conflict.kind == "direct"


def test_moving_back_challenges_the_place_between(models):
    first, second, third = claims_over_time("Tove lives in Boston.", "Tove lives in Denver.", "Tove lives in Boston.")
    _, conflicts = relate(models, [first, second, third])
    pairs = [(conflict.earlier_claim_id, conflict.later_claim_id) for conflict in conflicts]
    assert pairs == [(first.claim_id, second.claim_id), (second.claim_id, third.claim_id)]


def test_two_projects_neither_merge_nor_clash(models):
    one, two, three = claims_over_time(
        "The database is Postgres.", "The database is SQLite.", "The database is Postgres."
    )
    claims = [replace(each, scope=f"project:{number}") for number, each in enumerate((one, two, three))]
    groupings, conflicts = relate(models, claims)
    assert (groups(groupings), conflicts) == (3, [])


def test_a_correction_under_a_former_spelling_meets_its_own_project_and_no_other(models):
    ours, other = claims_over_time("Kelp has moved from Heroku to Render.", "Moss has moved from Heroku to Render.")
    claims = [
        replace(ours, subject="Kelpline", written_subject="Kelp", scope="project:1"),
        replace(other, subject="Moss", written_subject="Moss", scope="project:2"),
    ]
    declared = [DeclaredStatement("b", "Kelp", "Kelp is hosted on Heroku.", datetime(2020, 1, 1))]
    (conflict,) = find_declared_conflicts(declared, claims, models.embedder, models.pairs, Settings(user="Tove"))
    assert (conflict.later_claim_id, conflict.kind) == (ours.claim_id, "update")


def test_the_order_of_the_input_changes_nothing(models):
    claims = claims_over_time(
        *("Tove has a dog.", "Tove owns a dog.", "Tove owns a pet.", "Tove has a cat.", "Tove's dog has died."),
        *("Tove lives in Boston.", "Tove lives in Denver."),
    )
    assert relate(models, random.Random(0).sample(claims, len(claims))) == relate(models, claims)


def test_each_claim_meets_only_a_few_earlier_ones(models):
    claims = claims_over_time(*(f"Tove ran {n} kilometres." for n in range(30)))
    neighbours = earlier_neighbours(claims, models.embedder, 4)
    assert [len(neighbours[claim.claim_id]) for claim in claims] == [0, 1, 2, 3] + [4] * 26
    assert all(other.said_at < claim.said_at for claim in claims for other in neighbours[claim.claim_id])
