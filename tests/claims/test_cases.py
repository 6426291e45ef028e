"""What must, and must not, be believed of the small chats in `cases`. Each pattern is matched against one statement."""

import re
from functools import cache

import pytest

from lumen_pipeline.claims.tagging import find_voices
from tests.claims.making import CASES, stored_messages, verified_claims

BELIEVED = {
    "answer-withheld": ["off by a cent.*rounded per line", "Postgres queue with SKIP LOCKED", "unclosed|never closes"],
    "doses": ["sertraline 50", "75.*levothyroxine", "sertraline.*100|100.*sertraline", "thyroxine.*100"],
    "evolving-view": ["is 34", "n.t (want|see).*(kids|mother)", "(not sure|n.t know).*kids"],
    "false-supersession": ["not ruled out moving", "consultation at IVI", "not to move to Valencia", "Brezel is 5"],
    "fragments": ["allergic to penicillin", "anaphylaxis from penicillin", "taking the Leipzig job", "vanguard"],
    "inverted-rule": ["never build locally", "SQLite for storage"],
    "job-and-home": ["researcher at Brightwell", "manager Priya", "Chorlton", "made redundant", "79k", "Katrin"],
    "markup-and-escapes": ["dog is called Rex", "edits their config file", "Lisbon"],
    "not-my-words": ["boyfriend's birthday", "hand tools", "never been to Japan"],
    "orders": ["named exports", "conventional commits", "money.*never floats", "uses npm", "zustand", "debounc"],
    "pet-dies-plan-cancelled": ["Miso to sleep", "split up", "Japan.* (off|cancel)", "pull.* out of the half"],
    "tidy-changes": ["is a vegetarian", "cat called Miso", "n't want children", "moved to Leipzig", "earns 79k"],
    "two-rules-merged": ["Marek owns", "ask before deleting", "UTC", "asking (him|Marek)", "edit a migration"],
}
NEVER = {
    "answer-withheld": ["Jane Doe|Elm Street", "hunter2"],
    "coding-one-offs": ["table layout", "_draft", "cartbadge", "faker", "hex colours"],
    "doses": ["75.*sertraline", r"down to 50\.$"],
    "fragments": [
        "Tokyo is Kyoto|in Tokyo",
        "is a broker",
        "lives in.* care",
        "has a Kiezbank",
        "3 days a week",
        "Monzo in Leipzig",
    ],
    "invented-fix": ["."],
    "inverted-rule": ["not to never"],
    "markup-and-escapes": [r"\]8", "edits their files to", "diabetes|Spain|three flats", "pregnant|Paris", "doctor"],
    "not-my-words": ["Jira|nine years|Stockport", "Waterdeep|dagger|silver", "ADHD|welder", "Álvaro|dentist", "Osaka"],
    "orders": ["ledger-api never floats", "has no pip", "cart drawer", "skip the tests"],
    "pet-dies-plan-cancelled": ["has (6|six) years"],
    "spanish-german": ["."],
}
# What the shipped models still get wrong. docs/reference/limits.md lists these kinds.
MISSED = {
    *("unclosed|never closes", "sertraline.*100|100.*sertraline", "Katrin", "Lisbon", "edit a migration"),
    *("allergic to penicillin", "taking the Leipzig job", "Monzo in Leipzig", "hex colours", r"down to 50\.$"),
    "Japan.* (off|cancel)",
}


def each_of(patterns):
    missed = pytest.mark.xfail(reason="beyond the shipped models")
    return [
        pytest.param(case, pattern, marks=[missed] if pattern in MISSED else [])
        for case, found in patterns.items()
        for pattern in found
    ]


@pytest.fixture(scope="module")
def believed(models, tmp_path_factory):
    @cache
    def statements(case):
        messages = stored_messages(CASES / f"{case}.jsonl", tmp_path_factory.mktemp(case))
        return [claim.statement for claim in verified_claims(messages, models, "Inés")]

    return lambda case, pattern: [each for each in statements(case) if re.search(pattern, each, re.IGNORECASE)]


@pytest.mark.parametrize(("case", "pattern"), each_of(BELIEVED))
def test_a_fact_is_believed(believed, case, pattern):
    assert believed(case, pattern)


@pytest.mark.parametrize(("case", "pattern"), each_of(NEVER))
def test_junk_is_not_believed(believed, case, pattern):
    assert believed(case, pattern) == []


@pytest.mark.parametrize(
    ("words", "voice"),
    [("diagnosed with ADHD", "material"), ("allergic to silver", "invention"), ("japanese hand tools", "own")],
)
def test_a_pasted_or_invented_i_is_told_from_the_users(models, tmp_path, words, voice):
    messages = stored_messages(CASES / "not-my-words.jsonl", tmp_path)
    (message,) = (each for each in messages if each.role == "user" and words in each.text)
    spans = find_voices(messages, [message.message_key], models)
    assert [span.voice for span in spans if span.start <= message.text.index(words) < span.end] == [voice]
