from datetime import date

import pytest

from lumen_pipeline.claims.statements import (
    finish_statement,
    matches_quote,
    prompt_for,
    quoted_statement,
    restate_quote,
    stands_alone,
)
from lumen_pipeline.models.tagger import Passage, Span


def span(frame="situation"):
    return Span(0, 0, frame, "factual", False, 1.0)


@pytest.mark.parametrize(
    ("said", "sentence"),
    [
        ("my parents live abroad", "Tove's parents live abroad."),
        ("my boat sank", "Tove's boat sank."),
        ("I don't eat pork", "Tove doesn't eat pork."),
        ("I love The Last of Us", "Tove loves The Last of Us."),
        ("my little garden centre", None),
        ("I sold it", None),
        ("allergic to nuts", None),
    ],
)
def test_own_words_serve_only_where_they_are_a_whole_sentence(said, sentence):
    assert restate_quote(said, span(), "Tove") == sentence


@pytest.mark.parametrize(
    ("sentence", "alone"),
    [
        ("Tove loves The Last of Us.", True),
        ('Tove hates "hope this finds you well".', True),
        ("Tove's team uses it for invoices.", True),
        ("There are four ovens in Tove's bakery.", True),
        ("She lives in Oslo.", False),
        ("Tove wants you to be brief.", False),
        ("Tove and my wife sail.", False),
        ("Tove has a red van and a red van.", False),
        ("Tove sails?", False),
    ],
)
def test_a_sentence_must_stand_alone(sentence, alone):
    assert stands_alone(sentence) == alone


def test_a_sentence_must_tell_of_its_own_quote():
    assert matches_quote("Tove is vegetarian.", "yes")
    assert matches_quote("Tove teaches chemistry.", "teaching chemistry now")
    assert not matches_quote("Tove lives in Bergen.", "teaching chemistry now")


@pytest.mark.parametrize(
    ("sentence", "statement"),
    [
        ("Tove's book is called “What I did yesterday”.", "Tove's book is called “What I did yesterday”."),
        ("Tove writes for USA Today.", "Tove writes for USA Today."),
        ("Tove's visa ends in July next year.", "Tove's visa ends in July 2027."),
        ("Tove took up the cello about four years ago.", "Tove took up the cello in about 2022."),
    ],
)
def test_titles_stay_as_typed_and_dates_read_well(sentence, statement):
    assert finish_statement(sentence, span(), "Tove", None, date(2026, 3, 11)) == statement


@pytest.mark.parametrize(
    ("sentence", "project", "statement"),
    [
        ("The project uses Go.", "skerry", "skerry uses Go."),
        ("Invoices are stored in MariaDB.", "Skerry", "Skerry: invoices are stored in MariaDB."),
        ("The project manager is Ravi.", "Skerry", "Skerry: the project manager is Ravi."),
        ("The project uses Go.", None, "Tove's project uses Go."),
        ("Invoices are stored in MariaDB.", None, "In Tove's project, invoices are stored in MariaDB."),
    ],
)
def test_a_projects_fact_says_whose_it_is(sentence, project, statement):
    assert finish_statement(sentence, span("project"), "Tove", project, None) == statement


def test_the_writer_sees_no_accent_and_no_real_name_and_both_come_back():
    text = "Robin moved to Tromsø with Zoë"
    prompt = prompt_for(Passage("user", "", "", text), 0, len(text))
    assert prompt.text.isascii()
    written = f"{prompt.stand_in}'s friend Robin moved to Tromso with Zoe."
    assert prompt.restore(written, "Inés") == "Inés's friend Robin moved to Tromsø with Zoë."


@pytest.mark.parametrize(
    ("typed", "written", "restored"),
    [
        ("our vp resigned", "The VPN resigned.", "The VP resigned."),
        ("our setter is called oisin", "The setter is called Oisen.", "The setter is called Oisin."),
        ("anna and ann ride in jul", "Anna and Ann ride in July.", "Anna and Ann ride in July."),
        ("anna rides", "Anna and Hanna ride.", "Anna and Hanna ride."),
    ],
)
def test_a_name_that_the_writer_miscopied_is_spelt_as_typed(typed, written, restored):
    assert prompt_for(Passage("user", "", "", typed), 0, len(typed)).restore(written, "Tove") == restored


@pytest.mark.parametrize(("kind", "quoted"), [("procedural", True), ("evaluative", True), ("factual", False)])
def test_only_a_rule_or_a_view_is_quoted_for_want_of_a_sentence(kind, quoted):
    found = quoted_statement("tabs, not spaces", Span(0, 0, "project", kind, False, 1.0), "Tove")
    assert found == ("Tove said of the project: “tabs, not spaces”." if quoted else None)
