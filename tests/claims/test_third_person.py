import pytest

from lumen_pipeline.claims.third_person import name_the_user, to_third_person


@pytest.mark.parametrize(
    ("said", "written"),
    [
        ("I live in Bergen", "Tove lives in Bergen"),
        ("im a welder", "Tove is a welder"),
        ("I’ve never had a car", "Tove has never had a car"),
        ("I usually study at night", "Tove usually studies at night"),
        ("I don't drink", "Tove doesn't drink"),
        ("why do I wake at four", "why does Tove wake at four"),
        ("I boulder twice a week", "Tove boulders twice a week"),
        ("i cant swim", "Tove cant swim"),
        ("I can swim", "Tove can swim"),
        ("I'd rather walk", "Tove would rather walk"),
        ("I'd already sold the boat", "Tove had already sold the boat"),
        ("I found a flat", "Tove found a flat"),
        ("we rent a cabin", "Tove rents a cabin"),
        ("I co-own a bakery", "Tove co-owns a bakery"),
        ("I teach maths and coach the juniors", "Tove teaches maths and coaches the juniors"),
        ("I like salt and pepper", "Tove likes salt and pepper"),
        ("I want to sail and see the Azores", "Tove wants to sail and see the Azores"),
        ("I walk my dog when I am home", "Tove walks their dog when they are home"),
        ("my boss thinks I work too much", "Tove's boss thinks Tove works too much"),
        ("my wife and I run a farm", "Tove's wife and Tove run a farm"),
        ("we are both nurses", "Tove and others are both nurses"),
        ("nuts make me ill", "nuts make Tove ill"),
        ("I was born in the US", "Tove was born in the US"),
        ("my son has type I diabetes", "Tove's son has type I diabetes"),
        ("I run us-east-1 on my-laptop", "Tove runs us-east-1 on my-laptop"),
    ],
)
def test_first_person_becomes_the_name(said, written):
    assert to_third_person(said, "Tove") == written


@pytest.mark.parametrize(("past", "written"), [(True, "Tove cut the hedge"), (False, "Tove cuts the hedge")])
def test_a_verb_whose_past_looks_like_its_present_follows_the_claim(past, written):
    assert to_third_person("I cut the hedge", "Tove", past=past) == written


def test_a_name_is_inserted_as_text():
    assert name_the_user("User rows", r"\1 A.B") == r"\1 A.B rows"


@pytest.mark.parametrize(
    ("summary", "written"),
    [
        ("User prefers tabs", "Tove prefers tabs"),
        ("Backups go to the user's NAS", "Backups go to Tove's NAS"),
        ("The user table is sharded", "The user table is sharded"),
        ("Each user gets 5 GB", "Each user gets 5 GB"),
    ],
)
def test_the_user_of_a_summary_is_named(summary, written):
    assert name_the_user(summary, "Tove") == written
