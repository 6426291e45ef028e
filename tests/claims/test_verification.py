import pytest

from lumen_pipeline.claims.passages import Turn
from lumen_pipeline.claims.verification import premise_for, verify_claims
from tests.claims.making import USER, claim_on, conversation

SAID = "I work at Nordlys as a welder, 4 days a week"
FRIENDS = (("user", "Ravi", "What's new?"), ("user", "Tove", "I adopted a beagle and I walk him every morning."))


def verdict_of(models, claim, messages):
    (result,) = verify_claims([claim], messages, models.verifier, USER)
    return result


def test_a_faithful_claim_passes_both(models):
    messages = conversation(SAID)
    result = verdict_of(models, claim_on(messages[0], "Tove works at Nordlys as a welder four days a week."), messages)
    assert (result.verdict, result.reason) == ("verified", None)
    assert result.support > 0.5


@pytest.mark.parametrize(
    ("statement", "changes", "verdict", "reason"),
    [
        ("Tove is a pilot.", {"quote": "I am a pilot"}, "unsupported", "quote"),
        ("Tove works at Equinor.", {}, "unsupported", "name"),
        ("Tove works 5 days a week.", {}, "unsupported", "number"),
        ("Tove does not work at Nordlys.", {}, "unsupported", "negation"),
        ("Ravi works at Nordlys.", {"speaker": "Ravi"}, "misattributed", "someone else"),
        ("Tove works at Nordlys.", {"message_key": "gone"}, "unsupported", "quote"),
    ],
)
def test_the_first_pass_refuses_without_a_model(models, statement, changes, verdict, reason):
    messages = conversation(SAID)
    result = verdict_of(models, claim_on(messages[0], statement, **changes), messages)
    assert (result.verdict, result.support) == (verdict, None)
    assert reason in result.reason


@pytest.mark.parametrize(
    ("said", "statement", "reason"),
    [
        ("I am planning a trip with my sister", "Tove is planning a trip with Ann.", "name"),
        ("I am planning a trip with my sister", "Ivar is planning a trip.", "name"),
        ("never build locally", "Tove wants the assistant not to never build locally.", "negation"),
        ("I never eat pork", "Tove eats pork.", "negation"),
    ],
)
def test_the_first_pass_matches_whole_names_and_counts_negations(models, said, statement, reason):
    messages = conversation(said)
    result = verdict_of(models, claim_on(messages[0], statement), messages)
    assert (result.verdict, result.support) == ("unsupported", None)
    assert reason in result.reason


def test_the_second_pass_is_given_the_source_as_typed():
    messages = conversation("i sold my van yesterday, can you price a new one")
    claim = claim_on(messages[0], "Tove sold their van on 10 March 2026.", "i sold my van yesterday")
    assert premise_for(claim, Turn(messages[0], None), USER) == f"Tove: {messages[0].text}"


def test_certainty_follows_the_extractors_score(models):
    messages = conversation(SAID)
    claims = [claim_on(messages[0], "Tove works at Nordlys.", score=score) for score in (0.1, 0.8, 0.97)]
    doubtful, likely, sure = verify_claims(claims, messages, models.verifier, USER)
    assert (doubtful.verdict, doubtful.certainty) == ("unsupported", None)
    assert likely.certainty < sure.certainty


def test_the_assistants_idea_is_not_the_users(models):
    messages = conversation("Any ideas?", "I think you are a keen cyclist.")
    assert verdict_of(models, claim_on(messages[1], "Tove is a keen cyclist."), messages).verdict == "misattributed"


def test_a_quote_cut_from_its_denial_is_unsupported(models):
    messages = conversation("It is not true that I smoke.")
    assert verdict_of(models, claim_on(messages[0], "Tove smokes.", "I smoke"), messages).verdict == "unsupported"


def test_a_dropped_doubt_is_overstated(models):
    messages = conversation("I might move to Oslo")
    claim = claim_on(messages[0], "Tove will move to Oslo.", hedged=True)
    assert verdict_of(models, claim, messages).verdict == "overstated"


@pytest.mark.parametrize(("name", "verdict"), [("Tove", "verified"), ("Ravi", "misattributed")])
def test_a_fact_stays_with_the_one_who_told_it(models, name, verdict):
    messages = conversation(*FRIENDS)
    assert verdict_of(models, claim_on(messages[1], f"{name} adopted a beagle."), messages).verdict == verdict


@pytest.mark.parametrize(
    ("said", "statement", "refused"),
    [
        ("Hey Ravi how are you? Got a beagle!", "Ravi got a beagle.", True),
        ("You have a beagle, Ravi, and I have none.", "Ravi has a beagle.", True),
        ("Ravi and I share a beagle.", "Ravi and Tove share a beagle.", False),
    ],
)
def test_what_is_said_to_someone_is_no_fact_of_theirs(models, said, statement, refused):
    messages = conversation(FRIENDS[0], ("user", "Tove", said))
    assert (verdict_of(models, claim_on(messages[1], statement), messages).support is None) == refused


@pytest.mark.parametrize(
    ("said", "quote", "statement"),
    [
        (SAID, SAID, "Tove owns a sailing boat."),
        ("My brother is diabetic, he takes insulin.", "he takes insulin", "Tove takes insulin."),
    ],
)
def test_the_second_pass_reads_the_stored_message_rather_than_the_quote(models, said, quote, statement):
    messages = conversation(said)
    result = verdict_of(models, claim_on(messages[0], statement, quote), messages)
    assert result.verdict != "verified"
    assert result.support is not None


@pytest.mark.parametrize(
    ("statement", "refused"),
    [("Tove's flat lacks heating.", False), ("Tove's flat has heating but lacks a lift.", True)],
)
def test_a_negation_may_be_put_in_other_words(models, statement, refused):
    messages = conversation("my flat has no heating")
    assert (verdict_of(models, claim_on(messages[0], statement), messages).support is None) == refused
