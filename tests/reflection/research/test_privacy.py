import pytest

from lumen_pipeline.reflection.research.privacy import PrivacyFilter, Withheld
from lumen_pipeline.store.home import Home
from tests.query.recall.homes import Life, publish_life
from tests.reflection.research.services import QUESTION


@pytest.fixture(scope="module")
def privacy(tmp_path_factory):
    story, home = Life(), Home(tmp_path_factory.mktemp("private"))
    story.state("I live in Boston.", "Dana lives in Boston.", 0)
    story.talk("kin", 1, ("Dana", "my sister ysolde is visiting, and my dog chews shoes. Our manager, Bill, left."))
    story.talk("sam", 2, ("Sam Okafor", "Hello there."))
    publish_life(home, story)
    home.edit_settings(lambda document: document.update(search={"private_words": ["Elm Street"]}))
    return PrivacyFilter(home, home.settings())


@pytest.mark.parametrize(
    "question",
    [
        "Do you still live in Boston?",
        "where do i live",
        "What’s MY blood type?",
        "How do I tell my boss?",
        "How do you usually get to work?",
        "Can you tell me where we went in May?",
        "Where does she work?",
        "What is the user allergic to?",
        "What is Dana's address?",
        "What instrument does okafor play?",
        "When is Ysolde's birthday?",
        "Where did Bill go?",
        "Who lives on elm  street?",
        "Who is d.reyes@mail.example?",
        "Whose number is 0113 496 0123?",
        "Wo wohne ich?",
        "我住在哪里",
        "word " * 100,
        "?",
    ],
)
def test_a_question_about_ones_own_life_is_withheld(privacy, question):
    with pytest.raises(Withheld):
        privacy.query_for(question)


@pytest.mark.parametrize(
    ("question", "query"),
    [
        (QUESTION, QUESTION),
        ("What is the population of Boston, US?", "What is the population of Boston, US?"),
        ("Why a dog chews shoes", "Why a dog chews shoes"),
        ("What limits disk I/O?", "What limits disk I/O?"),
        ("How do I rotate nginx logs?", "how to rotate nginx logs?"),
        ("Can you tell me who wrote Middlemarch?", "who wrote Middlemarch?"),
        ("Why does login fail with password=Xk7!mq92Lw", "Why does login fail with password="),
    ],
)
def test_a_question_about_the_world_goes_without_its_secrets(privacy, question, query):
    assert privacy.query_for(question) == query
