"""Who and what claims are about. The rules call no model, so the claims are given."""

import random
from dataclasses import replace
from datetime import datetime

import pytest

from lumen_pipeline.core.rows.claims import VoiceSpan
from lumen_pipeline.core.settings import DEFAULT_USER
from lumen_pipeline.entities.decisions import Decision, Target
from lumen_pipeline.entities.stage import find_entities, with_entities
from lumen_pipeline.store.journal import Entry
from tests.claims.making import USER, claim_on, conversation


class History:
    """One conversation a day, each with at most one claim."""

    def __init__(self):
        self.messages, self.claims, self.voices, self.decisions = [], [], [], []

    def say(self, text, statement=None, *, reply="Noted.", repository=None, speaker=None, **fields):
        turns = conversation(("user", speaker, text), reply, day=len(self.messages))
        self.messages += [replace(turn, project=repository) for turn in turns]
        if statement:
            self.claims.append(claim_on(turns[0], statement, **fields))

    def build(self, text, statement=None, **fields):
        self.say(text, statement or text, frame="project", **fields)

    def decide(self, verb, *targets, names=()):
        known = {row.name: row for row in self.found().entities}
        seen = [Target(entity_id=known[name].entity_id, name=name, kind=known[name].kind) for name in targets]
        decision = Decision(verb=verb, targets=seen, names=list(names))
        self.decisions.append(Entry(str(len(self.decisions)), datetime.min, decision.kind, decision.body))

    def found(self, user=USER, accounts=()):
        return find_entities(self.messages, self.voices, self.claims, self.decisions, user, accounts)

    def attached(self):
        found = self.found()
        return with_entities(self.claims, self.claims, found.entities, found.attachments)

    def subjects(self):
        """Each claim's subject, with a star if it has a scope."""
        return [claim.subject + "*" * bool(claim.scope) for claim in self.attached()]

    def kinds(self):
        return {row.name: row.kind for row in self.found().entities if row.kind != "user"}

    def user(self, accounts=()):
        return next(row.name for row in self.found(DEFAULT_USER, accounts).entities if row.kind == "user")


@pytest.fixture
def history():
    return History()


def test_a_tie_is_joined_to_its_name_and_keeps_its_id(history):
    history.say("my son plays the oboe", "Tove's son plays the oboe.")
    (before,) = history.attached()
    history.say("my son emil is nine", "Tove's son Emil is nine.")
    history.say("emil has asthma", "Emil has asthma.")
    assert before.subject == "Tove's son"
    assert history.subjects() == ["Emil", "Emil*", "Emil*"]
    assert {claim.entity_id for claim in history.attached()} == {before.entity_id}
    assert {row.name for row in history.found().names if row.entity_id == before.entity_id} == {"Emil", "my son"}


@pytest.mark.parametrize(
    "text",
    [
        "MY SON's name is Tevin.",
        "I have a son called Tevin.",
        "Well, Tevin is our son.",
        "I've got one son, Tevin.",
        "My fiancé Tevin cooks.",
        "I saw Tevin (my son) today.",
        "My brother-in-law is Tevin.",
        "Last week I met Tevin.",
        "So Tevin and I went out.",
        "I called Tevin because he was late.",
    ],
)
def test_each_way_to_bring_in_a_person_is_read(history, text):
    history.say(text, "Tevin plays chess.")
    assert history.kinds() == {"Tevin": "person"}


def test_a_tie_with_two_holders_means_neither(history):
    history.say("My sister Runa is a pilot.", "Tove's sister Runa is a pilot.")
    history.say("My sister Liv lives in Oslo.", "Tove's sister Liv lives in Oslo.")
    history.say("My sister hates cats.", "Tove's sister hates cats.")
    assert history.subjects() == ["Runa*", "Liv*", "Tove"]


def test_who_holds_a_role_is_about_the_speaker(history):
    history.say("My manager is Anders.", "Tove's manager is Anders.")
    history.say("signe is my new boss", "Signe is Tove's new boss.")
    history.say("Signe manages me now.", "Signe manages Tove now.")
    history.say("My boss hates slides.", "Tove's boss hates slides.")
    assert history.subjects() == ["Tove", "Tove", "Signe", "Tove"]


def test_a_pet_is_a_thing_and_its_walker_is_not_the_pet(history):
    history.say("My dog is called Pepper.", "Tove's dog is called Pepper.")
    history.say("My dog has a bad hip.", "Tove's dog has a bad hip.")
    history.say("My dog walker comes at noon.", "Tove's dog walker comes at noon.")
    assert (history.subjects(), history.kinds()) == (["Tove", "Pepper", "Tove"], {"Pepper": "thing"})


@pytest.mark.parametrize(
    "text",
    ["I teach my son Haskell.", "My wife is Swedish.", "my dad recieved a letter", "My mum called Tuesday."],
)
def test_a_word_after_a_tie_is_not_always_a_name(history, text):
    history.say(text, f"Tove said: {text}")
    assert history.kinds() == {}


def test_pasted_or_invented_text_names_nobody(history):
    text = "My name is Orsolya and my brother Zoltan is a spy."
    history.say(text, "Zoltan is a word that Tove likes.")
    history.voices.append(VoiceSpan(history.messages[0].message_key, datetime.min, 0, len(text), "invention"))
    assert (history.kinds(), history.user()) == ({}, DEFAULT_USER)


def test_each_speaker_has_their_own_relatives(history):
    history.say("My mum lives in Bergen.", "Tove's mum lives in Bergen.")
    history.say("My mum lives in Turku.", "Aino's mum lives in Turku.", speaker="Aino")
    history.say("I am a nurse.", "Aino is a nurse.", speaker="Aino")
    assert history.subjects() == ["Tove's mum", "Aino's mum", "Aino"]


def test_a_project_has_many_spellings_and_a_former_name(history):
    history.build("Kelp Line runs on Django.", subject="Kelp Line")
    history.build("Kelp Line ships weekly.", subject="Kelp Line")
    history.build("Kelp Line API review is done.", subject="Kelp Line API")
    history.build("We use uv here.", "Tove's project uses uv.", repository="kelp-line")
    before = history.attached()[0].entity_id
    history.say("We renamed Kelp Line to Tidewrack last week.")
    history.build("Tidewrack runs on Flask.", "In Tove's project, Tidewrack runs on Flask.")
    assert history.subjects() == ["Tidewrack*"] * 5
    assert history.attached()[0].entity_id == before


def test_a_description_finds_its_project_without_being_sure(history):
    history.say("I am building a ferry site called Tidewrack.")
    history.say("My side project, Quillet, is a small thing.")
    history.build("The ferry site runs on Django.")
    history.build("The app runs on Flask.")
    assert history.subjects() == ["Tidewrack", "Tove"]


def test_a_file_a_tool_or_a_passing_name_is_no_project(history):
    for _ in range(3):
        history.build("settings.py holds the keys.", subject="settings.py")
        history.build("Postgres holds the orders.", subject="Postgres")
    history.build("Brightfold wants an invoice.", subject="Brightfold")
    history.build("Redis holds the sessions.", subject="Redis", repository="kelp")
    assert history.subjects() == ["Tove"] * 7 + ["kelp*"]


def test_a_rule_given_in_a_repository_holds_only_there(history):
    rule = "never reformat the fixtures"
    history.say(rule, f"Tove said: “{rule}”.", repository="kelp", frame="preference", kind="procedural")
    assert history.subjects() == ["kelp*"]


def test_what_is_said_in_a_repository_is_about_it_unless_it_is_about_the_person(history):
    history.build("We use Postgres.", "Tove's project uses Postgres.", repository="kelp")
    history.build("We use SQLite here.", "Tove's project uses SQLite.", repository="kelp-mobile")
    history.say("I live in Oslo.", "Tove lives in Oslo.", repository="kelp")
    history.build("Never push to main, in any repo.", "Tove's project never pushes to main.", repository="kelp")
    history.build("I use Neovim.", "Tove uses Neovim.", repository="kelp")
    history.say("My son Emil is nine.", "Tove's son Emil is nine.", repository="kelp")
    assert history.subjects() == ["kelp*", "kelp-mobile*", "Tove", "Tove", "kelp", "Emil*"]


def test_the_users_name_comes_from_the_export_else_from_their_words(history):
    history.say("hi, my name is ragna and I keep bees")
    assert (history.user(), history.user({"Ragna Holm"})) == ("Ragna", "Ragna Holm")
    assert next(row.name for row in history.found("Tove", {"Ragna Holm"}).entities) == "Tove"
    history.say("My name is Sunniva.")
    assert history.user() == DEFAULT_USER


def test_the_only_speaker_is_the_user(history):
    history.say("I keep bees.", speaker="Ragna")
    assert history.user() == "Ragna"


def test_the_order_of_the_rows_plays_no_part(history):
    history.say("my son plays the oboe", "Tove's son plays the oboe.")
    history.say("my son emil is nine", "Tove's son Emil is nine.")
    for spelling in ("Kelp Line", "kelp-line", "KelpLine", "Kelp Line API"):
        history.build(f"{spelling} ships weekly.", subject=spelling)
    expected = history.found()
    for seed in range(5):
        random.Random(seed).shuffle(history.messages)
        random.Random(seed).shuffle(history.claims)
        assert history.found() == expected


def test_decisions_apply_in_order_and_outlast_older_evidence(history):
    history.say("Nothing yet.")
    history.say("My son Emil is nine.", "Tove's son Emil is nine.")
    history.say("My son plays the oboe.", "Tove's son plays the oboe.")
    history.build("We use uv.", "Tove's project uses uv.", repository="kelp")
    history.build("We use pip.", "Tove's project uses pip.", repository="reef")
    history.decide("split", "Emil", names=["my son"])
    history.decide("rename", "my son", names=["Aksel"])
    history.decide("merge", "kelp", "reef")
    assert history.subjects() == ["Emil*", "Aksel", "kelp*", "kelp*"]
    history.messages[0] = replace(history.messages[0], text="My son is tall.")  # which changes Emil's id
    assert history.subjects() == ["Emil*", "Aksel", "kelp*", "kelp*"]
    del history.messages[-2:], history.claims[-1]
    assert history.found().dormant == ["2"]


def test_a_ruled_claim_that_is_no_longer_extracted_keeps_an_entity(history):
    history.say("My son Emil is nine.", "Tove's son Emil is nine.")
    history.say("I keep bees.")
    ruled = [claim_on(history.messages[0], "Emil is 9."), claim_on(history.messages[2], "Tove keeps bees.")]
    found = history.found()
    attached = with_entities(ruled, history.claims, found.entities, found.attachments)
    assert [claim.subject for claim in attached] == ["Emil", "Tove"]
    assert [claim.as_written() for claim in attached] == ruled
