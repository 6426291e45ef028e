from dataclasses import replace

import pytest

from lumen_pipeline.claims.extraction import extract_claims
from tests.claims.making import USER, conversation


def extract(models, messages):
    return extract_claims(messages, [message.message_key for message in messages], models, USER)


def statements(models, *turns, **options):
    return [claim.statement for claim in extract(models, conversation(*turns, **options))]


def test_a_sentence_is_split_into_single_facts_with_their_quotes(models):
    messages = conversation("😀 I live in Bergen and I work as a welder. What gloves should I buy?")
    claims = extract(models, messages)
    assert [claim.statement for claim in claims] == ["Tove lives in Bergen.", "Tove works as a welder."]
    assert [messages[0].text[claim.quote_start : claim.quote_end] for claim in claims] == [c.quote for c in claims]
    assert {(claim.subject, claim.origin, claim.kind) for claim in claims} == {(USER, "stated", "factual")}


@pytest.mark.parametrize(
    "text",
    [
        "Hi there, thanks so much!",
        "I'm a bit tired today.",
        "Is Marie Curie's lab still radioactive?",
        "Suppose I owned a vineyard in Chile. What would I need to know?",
        "Pretend I am a pirate captain and you are my first mate.",
        "Translate into French: I have three sisters and I live on a farm.",
        'Why does this fail?\n```\nbio = "I am a surgeon in Perth"\n```',
        "What should I reply?\n> I am the new owner of the building and I live in Malta.",
        "Vivo en Madrid con mi hermana y trabajo en un banco.",
        "我住在上海，在一家银行工作。",
    ],
)
def test_what_asserts_nothing_lasting_yields_nothing(models, text):
    assert statements(models, text) == []


def test_the_assistants_words_are_not_facts_about_the_user(models):
    assert statements(models, "Any hobby ideas?", "You are a keen cyclist, and I live in a data centre.", "hmm") == []


def test_yesterday_counts_from_the_message(models):
    assert statements(models, "I moved to Tromsø yesterday.") == ["Tove moved to Tromsø on 10 March 2026."]


def test_a_guessed_time_resolves_no_date(models):
    messages = [replace(message, time_estimated=True) for message in conversation("I moved to Tromsø yesterday.")]
    assert [claim.statement for claim in extract(models, messages)] == ["Tove moved to Tromsø yesterday."]


def test_negation_and_doubt_are_kept(models):
    denied, doubted = extract(models, conversation("I don't eat pork. I will probably retire in 2031."))
    assert (denied.statement, denied.hedged) == ("Tove doesn't eat pork.", False)
    assert (doubted.statement, doubted.hedged) == ("Tove will probably retire in 2031.", True)


def test_a_pronoun_gives_way_to_what_it_stands_for(models):
    assert statements(models, "My brother is a baker. He lives in Aarhus.")[-1] == "Tove's brother lives in Aarhus."


def test_a_dropped_subject_comes_back(models):
    assert statements(models, "allergic to shellfish. what can i order") == ["Tove is allergic to shellfish."]


def test_a_yes_takes_its_content_from_the_question(models):
    assert statements(models, "Dinner ideas?", "Are you vegetarian?", "yes") == ["Tove is vegetarian."]


def test_each_speaker_keeps_their_own_facts(models):
    turns = (("user", "Ravi", "I teach chemistry at a secondary school."), ("user", "Ines", "I have two daughters."))
    assert [(claim.subject, claim.statement.split()[0]) for claim in extract(models, conversation(*turns))] == [
        ("Ravi", "Ravi"),
        ("Ines", "Ines"),
    ]


def test_a_summary_yields_its_projects_decisions_and_no_narration(models):
    summary = "Project: Skerry\nAssistant read the code and ran the tests.\n- Invoices are stored in MariaDB."
    (claim,) = extract(models, conversation(("summary", None, summary)))
    assert (claim.subject, claim.origin, claim.frame) == ("Skerry", "summary", "project")
    assert claim.statement == "Skerry: invoices are stored in MariaDB."


@pytest.mark.parametrize(("reply", "inferred"), [("that fixed it, thanks", True), ("no, still the same", False)])
def test_only_a_confirmed_fix_is_kept(models, reply, inferred):
    messages = conversation(
        "my dishwasher won't drain", "The filter is clogged. Rinse the filter under the tap.", reply
    )
    claims = [claim for claim in extract(models, messages) if claim.origin == "inferred"]
    assert bool(claims) == inferred
    assert all(claim.message_key == messages[1].message_key and "filter" in claim.statement for claim in claims)


@pytest.mark.parametrize(
    ("text", "frame"),
    [
        ("I am allergic to penicillin.", "permanent"),
        ("I really dislike open-plan offices.", "preference"),
        ("I plan to sit the exam in 2028.", "plan"),
        ("I rent a flat in Oslo.", "situation"),
    ],
)
def test_the_frame_follows_what_is_said(models, text, frame):
    assert [claim.frame for claim in extract(models, conversation(text))] == [frame]


def test_messages_that_are_not_wanted_are_only_context(models):
    messages = conversation("I live in Bergen.", "Nice.", "I work as a welder.")
    claims = extract_claims(messages, [messages[2].message_key], models, USER)
    assert [claim.statement for claim in claims] == ["Tove works as a welder."]
