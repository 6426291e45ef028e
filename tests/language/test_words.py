import pytest

from lumen_pipeline.language.words import content_words, stem, tokenise
from lumen_pipeline.topics.terms import terms

TEXT = "Zoë doesn't write C++ in the 東京 offices"


def test_every_word_is_a_token_and_keeps_its_signs():
    assert tokenise(TEXT) == ["zoe", "doesn", "t", "write", "c++", "in", "the", "東", "京", "offices"]


def test_search_terms_are_those_that_stored_indexes_hold():
    assert [stem(word) for word in content_words(TEXT)] == ["zoe", "write", "c", "東", "京", "東京", "offic"]


@pytest.mark.parametrize("ending", ["", " é"])
def test_ascii_text_gives_the_same_words_as_any_other(ending):
    assert content_words(f"I've 2 C# snake_case bugs{ending}")[:5] == ["2", "c", "snake", "case", "bugs"]


def test_small_talk_can_be_searched_for_but_is_no_subject():
    text = "Hey, thanks! I can't really feed 2 starters"
    assert {"hey", "thanks", "really"} < set(content_words(text))
    assert terms(text) == ["feed", "starter"]
