import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lumen_pipeline.claims.passages import PASSAGE_WORDS, Turn, non_english_messages, passages_of, prose, turns_of
from lumen_pipeline.language.detection import is_english
from lumen_pipeline.models.words import word_spans
from tests.claims.making import conversation


@pytest.mark.parametrize(
    "noise",
    [
        '```go\nname := "I am a pilot"\n```',
        "> I am a pilot",
        '"""I am a pilot"""',
        "2026-03-01T10:00:00Z ERROR I am a pilot",
        '$ echo "I am a pilot"',
        'print("I am a pilot");',
        "[image: a photo of a pilot]",
    ],
)
def test_code_logs_and_quotation_are_not_prose(noise):
    assert prose(f"Look at this\n{noise}\nWhat is wrong?") == "Look at this\nWhat is wrong?"


def test_an_unclosed_fence_runs_to_the_end():
    assert prose("See\n```\nI am a pilot") == "See"


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(["word ", "and ", "end. ", "\n", "```", "é😀 ", "> ", "\r\n"]), max_size=900).map("".join)
)
def test_passages_are_short_slices_of_the_message(text):
    for offset, passage in passages_of(Turn(conversation(text)[0], None)):
        assert text[offset : offset + len(passage.text)] == passage.text
        assert 0 < len(word_spans(passage.text)) <= PASSAGE_WORDS


def test_a_late_turn_is_read_with_how_the_conversation_began():
    messages = conversation("Let us role-play.", "Yes.", "I knock.", "Who is it?", "A friend.", "Enter.", "I am a spy.")
    turn = turns_of(messages)[messages[-1].message_key]
    ((_, passage),) = passages_of(turn)
    assert passage.context == "Let us role-play. | A friend. | > Enter."
    assert turn.keys == [messages[place].message_key for place in (0, 4, 5, 6)]


def test_each_part_of_a_long_message_is_read_with_its_start_and_its_end():
    text = f"Here is a letter. {'I went out and it rained. ' * 80}Summarise it."
    passages = [passage for _, passage in passages_of(Turn(conversation(text)[0], None))]
    assert len(passages) > 2
    assert all("Here is a letter." in each.context + each.text for each in passages)
    assert all("Summarise it." in each.context + each.text for each in passages)


def test_a_long_message_loses_no_word():
    text = "so I went out and it rained " * 200
    passages = [passage.text for _, passage in passages_of(Turn(conversation(text)[0], None))]
    assert " ".join(passages).split() == text.split()


@pytest.mark.parametrize(
    "text",
    [
        "Vivo en Madrid con mi hermana y trabajo en un banco.",
        "Ich wohne seit drei Jahren in Köln und arbeite bei der Post.",
        "Je suis infirmière et j'habite à Lyon.",
        "Eu moro em Recife e trabalho com pesca.",
        "我住在上海，在一家银行工作。",
        "Я живу в Казани и работаю врачом.",
        "أعيش في عمان وأعمل مهندسا",
    ],
)
def test_other_languages_are_not_served(text):
    assert not is_english(text)
    assert len(non_english_messages(conversation(text, text))) == 1


@pytest.mark.parametrize(
    "text",
    [
        "postgres 16, k8s, argo",
        "I am work in hotel since 3 year",
        "I live in São Paulo, near the Praça da Sé",
        "ok",
        "42",
    ],
)
def test_terse_or_imperfect_english_is_served(text):
    assert is_english(text)
