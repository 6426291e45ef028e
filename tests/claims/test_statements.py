from datetime import date

import pytest

from lumen_pipeline.claims.statement import write_statement
from lumen_pipeline.models.tagger import Passage, Span, Word
from lumen_pipeline.models.words import word_spans


def written(text, inserted="", dropped=0):
    """The whole text as one span, with a phrase put before it and its first words dropped."""
    words = [Word(*span, n < dropped, "" if n else inserted) for n, span in enumerate(word_spans(text))]
    span = Span(tuple(words), "preference", "factual", False, 1.0)
    return write_statement(span, Passage("user", "", "", text), "Tove", None, date(2026, 3, 11))


@pytest.mark.parametrize(
    ("said", "statement"),
    [
        ('I hate "hope this finds you well"', 'Tove hates "hope this finds you well".'),
        ("my book is called “What I Did Yesterday”", "Tove's book is called “What I Did Yesterday”."),
        ("my visa ends in July next year", "Tove's visa ends in July 2027."),
        ("I took up the cello about four years ago", "Tove took up the cello in about 2022."),
    ],
)
def test_quotations_stay_as_typed_and_dates_read_well(said, statement):
    assert written(said) == statement


def test_a_clause_with_its_own_subject_takes_no_other():
    assert written("lease's been extended to June", "I am") == "The lease's been extended to June."


def test_an_opinion_without_its_content_is_dropped():
    assert written("I think tabs") is None


@pytest.mark.parametrize(
    ("said", "statement"),
    [
        ("my little garden centre", None),
        ("my medals from a rowing race", None),
        ("my parents live abroad", "Tove's parents live abroad."),
        ("my wife and I work nights", "Tove's wife and Tove work nights."),
        ("my team use Jira", "Tove's team use Jira."),
        ("my boat sank", "Tove's boat sank."),
        ("Painted the shed green", "Tove painted the shed green."),
    ],
)
def test_a_claim_has_a_subject_and_a_verb(said, statement):
    assert written(said) == statement


def test_a_negation_is_kept_exactly_once():
    assert written("please don't use emoji", "I want the assistant not to", 2) == (
        "Tove wants the assistant not to use emoji."
    )
    assert written("don't eat pork", "I", 1) == "Tove doesn't eat pork."


@pytest.mark.parametrize(("text", "kept"), [("£90 a week", False), ("12ms at worst", False), ("41 years old", True)])
def test_a_person_is_no_price_or_reading(text, kept):
    assert bool(written(text, "I am")) == kept
