import pytest

from lumen_pipeline.claims.neighbours import anonymised
from lumen_pipeline.claims.spelling import restore_capitals, spellings_by_conversation
from tests.claims.making import conversation


@pytest.mark.parametrize(
    ("answer", "typed", "restored"),
    [
        ("The ferry from Bodø to Moskenes is lovely.", "i live in moskenes", "i live in Moskenes"),
        ("You could try MariaDB for that.", "we use mariadb", "we use MariaDB"),
        ("Gardening is a fine hobby.", "i like gardening", "i like gardening"),
        ("Ask your friend Rose which rose to plant.", "i have a rose", "i have a rose"),
        ("You should NEVER skip it.", "i never skip it", "i never skip it"),
        ("Have a look at Skerry first.", "it is in skerry/main.py", "it is in skerry/main.py"),
    ],
)
def test_names_take_the_capitals_of_the_answer(answer, typed, restored):
    messages = conversation(typed, answer)
    spellings = spellings_by_conversation(messages)
    assert restore_capitals(typed, spellings[messages[0].conversation_key]) == restored


def test_the_pair_model_sees_the_same_words_whatever_the_name():
    forms = {anonymised(f"{name}'s sister will visit {name} soon.", name) for name in ("Tove", "Will", "Eun-ji")}
    assert len(forms) == 1
    assert "sister will visit" in forms.pop()
