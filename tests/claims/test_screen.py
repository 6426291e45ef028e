from lumen_pipeline.claims.passages import turns_of
from lumen_pipeline.claims.tagging import find_voices, tag_turns
from lumen_pipeline.models.recurrent import ScreenNetwork
from lumen_pipeline.models.screen import read
from lumen_pipeline.models.tagger import VOICES, Passage
from lumen_pipeline.models.weights import Weights
from tests.claims.making import conversation

PLAIN = (
    "What is the difference between a mutex and a semaphore?",
    "Write a Python function that merges two sorted lists and explain its time complexity.",
)
FACTS = (
    "I am allergic to walnuts.",
    "Write a menu for Friday with three courses. My daughter is vegan, so no dairy. Put it in a table.",
    "the lisbon trip is off",
    "never use emoji in commit messages",
)


def read_by_tagger(models, monkeypatch, messages):
    seen, tag = [], models.tagger.tag
    monkeypatch.setattr(models.tagger, "tag", lambda some, origins: seen.extend(some) or tag(some, origins))
    tag_turns(list(turns_of(messages).values()), models)
    return {passage.text for passage in seen}


def test_plain_tasks_and_questions_never_reach_the_tagger_and_facts_do(models, monkeypatch):
    messages = [conversation(text)[0] for text in (*PLAIN, *FACTS)]
    assert read_by_tagger(models, monkeypatch, messages) == {*FACTS}


def test_a_summary_always_reaches_the_tagger(models, monkeypatch):
    assert read_by_tagger(models, monkeypatch, conversation(("summary", None, PLAIN[0]))) == {PLAIN[0]}


def test_what_is_passed_over_still_has_its_voice(models):
    messages = [conversation(text)[0] for text in PLAIN]
    spans = find_voices(messages, [each.message_key for each in messages], models)
    voices = {span.message_key: (span.voice, span.start, span.end) for span in spans}
    assert [voices[each.message_key] for each in messages] == [
        ("question", 0, len(PLAIN[0])),
        ("task", 0, len(PLAIN[1])),
    ]


def test_a_passages_result_does_not_depend_on_its_batch():
    network = ScreenNetwork(len(VOICES)).load(Weights("screen"))
    short, long = Passage("user", "", "", FACTS[0]), Passage("user", "Menu", "", FACTS[1])
    assert read(network, [short, long])[0] == read(network, [short])[0]
