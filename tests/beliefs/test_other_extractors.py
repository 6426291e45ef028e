"""Decisions, replayed after another extractor has quoted and worded the same message differently."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lumen_pipeline.beliefs.decisions import same_fact
from lumen_pipeline.beliefs.ruled_claims import with_ruled_claims, with_rulings
from lumen_pipeline.claims.passages import quote_fields
from lumen_pipeline.core.ids import content_hash
from lumen_pipeline.core.rows.claims import Verification
from tests.beliefs.histories import History
from tests.beliefs.stores import seeded
from tests.beliefs.test_decisions import TODAY, HistoryStore

# Each fact is known by its last word. Two share a verb, as neighbours do.
FACTS = ["live in Denver", "play the violin", "play chess", "keep goats", "send monthly invoices"]
TEXT = "Well, I " + " and these days ".join(FACTS) + " at last."
WORDINGS = [("Dana", "Dana is known to {}."), ("Skerry", "Skerry: they {}."), ("Dana", "In Dana's project, we {}.")]


def cuts(*sizes):
    facts = iter(FACTS)
    return [[next(facts) for _ in range(size)] for size in sizes]


class Upgrade(HistoryStore):
    """One message, whose claims are replaced under the decisions."""

    def __init__(self, spans):
        history = History()
        self._plain = history.say(TEXT, 0)
        self.message = history.messages[0] = replace(history.messages[0], text=TEXT)
        super().__init__(history)
        self.extract([self.claim(facts) for facts in spans])

    def claim(self, facts, left=0, right=0, wording=("Dana", "Dana does {}.")):
        """`left` and `right` widen the quote by so many words."""
        start, end = TEXT.index(facts[0]), TEXT.index(facts[-1]) + len(facts[-1])
        for _ in range(left):
            start = TEXT.rfind(" ", 0, max(start - 1, 0)) + 1
        for _ in range(right):
            end = (TEXT + " ").index(" ", min(end + 1, len(TEXT)))
        source = quote_fields(self.message, start, end)
        claim_id = content_hash(self.message.message_key, start, end, source["quote"])
        statement = wording[1].format(" and ".join(facts))
        return replace(self._plain, claim_id=claim_id, subject=wording[0], statement=statement, **source)

    def extract(self, claims, refused=(), saved=None, user="Dana"):
        """As a run does. Without `saved`, the engine gets the claims as they are."""
        if saved is not None:
            claims = with_ruled_claims(
                claims, saved, self.decisions, [self.message], user, lambda some: [c for c in some if c not in refused]
            )
        verdicts = [Verification(c.claim_id, "unsupported" if c in refused else "verified", None, 1.0) for c in claims]
        self.history.claims = claims
        self.history.verifications = verdicts if saved is None else with_rulings(verdicts, claims, self.decisions)
        self.rows()

    def about(self, fact):
        (found,) = (row for row in self.held() if fact.split()[-1] in row.statement)
        return found

    def held(self):
        return [row for row in self.rows().beliefs if row.state == "active"]

    def facts(self):
        """Each as often as a standing belief states it."""
        held = self.held()
        return [fact for fact in FACTS for row in held if fact.split()[-1] in row.statement]


spans = st.sampled_from([(1, 1, 1, 1, 1), (2, 1, 2), (1, 2, 1, 1), (1, 1, 2, 1), (2, 2, 1), (1, 3, 1)]).map(
    lambda sizes: cuts(*sizes)
)
widening = st.integers(0, 3)
verbs = st.sampled_from(["dispute", "correct", "change", "confirm", "rest"])


def decide(home, verb, name):
    if verb in ("correct", "change"):
        home.correct(name, "Dana rows.", changed=verb == "change")
    elif verb == "rest":
        home.believe("busy", "Dana is busy.", 0.9, "situation", [name])
    else:
        getattr(home, verb)(name)


@settings(seeded, max_examples=150)
@given(spans, spans, verbs, st.data())
def test_a_decision_holds_for_its_facts_alone_however_they_are_cut(before, after, verb, data):
    home = Upgrade(before)
    saved, ruled = home.history.claims, data.draw(st.sampled_from(before))
    name = home.about(ruled[0]).belief_id
    decide(home, verb, name)
    decided = next(row for row in home.rows().beliefs if row.belief_id == name)

    new = [home.claim(f, data.draw(widening), data.draw(widening), data.draw(st.sampled_from(WORDINGS))) for f in after]
    own = [claim for claim, facts in zip(new, after, strict=True) if set(facts) <= set(ruled)]
    fate = data.draw(st.sampled_from(["verified", "refused", "missed"]))
    home.extract([c for c in new if fate != "missed" or c not in own], own if fate == "refused" else (), saved)

    stays = verb in ("confirm", "rest")
    # What two claims of each extractor state in parts can be restored only in parts.
    whole = {fact for facts in before for fact in facts if len(facts) == 1 or facts == ruled}
    whole |= {fact for facts in after for fact in facts if set(facts).isdisjoint(ruled)}
    assert [fact for fact in home.facts() if fact in whole] == [
        fact for fact in FACTS if fact in whole and (stays or fact not in ruled)
    ]
    (now,) = (row for row in home.rows().beliefs if row.belief_id == name)
    assert (now.statement, now.state, now.superseded_by) == (decided.statement, decided.state, decided.superseded_by)
    assert now.confidence == pytest.approx(decided.confidence) and home.applied.dormant == {}
    declared = [row.state for row in home.rows().beliefs if row.origin == "declared"]
    assert declared == ["active"] * (verb in ("correct", "change", "rest"))


@settings(seeded, max_examples=100)
@given(spans, st.sampled_from(["dispute", "correct", "change"]), st.data())
def test_without_the_old_claims_a_decision_follows_quotes_that_are_shifted_or_split(before, verb, data):
    home = Upgrade(before)
    ruled = data.draw(st.sampled_from(before))
    decide(home, verb, home.about(ruled[0]).belief_id)
    new = [
        home.claim([f], data.draw(widening), data.draw(widening), data.draw(st.sampled_from(WORDINGS))) for f in FACTS
    ]
    home.extract(new, saved=[])
    assert home.facts() == [fact for fact in FACTS if fact not in ruled] and home.applied.dormant == {}


def test_a_decision_follows_a_part_whose_new_quote_lies_mostly_outside_the_old():
    home = Upgrade(cuts(2, 1, 2))
    home.dispute(home.about("keep goats").belief_id)
    home.extract([home.claim([fact], left=3) for fact in FACTS], saved=[])
    assert home.facts() == FACTS[:3]


@pytest.fixture
def home():
    return Upgrade(cuts(1, 1, 1, 1, 1))


def test_without_the_old_claims_a_dispute_takes_a_joined_claim_whole(home):
    home.dispute(home.about("goats").belief_id)
    home.extract([home.claim(facts) for facts in cuts(1, 1, 3)], saved=[])
    assert home.facts() == FACTS[:2]


@pytest.mark.parametrize("refused", [False, True])
def test_without_the_old_claims_a_confirmed_belief_stays_as_its_quote(home, refused):
    home.confirm(home.about("goats").belief_id)
    wrong = [home.claim(["keep goats"], wording=("Dana", "Dana does not {}."))] * refused
    home.extract(wrong, wrong, saved=[])
    assert [(row.statement, row.band) for row in home.held()] == [
        ("From a conversation with Dana: “keep goats”", "HIGH")
    ]


def test_a_correction_stands_when_what_it_replaced_is_gone(home):
    home.correct(home.about("goats").belief_id, "Dana keeps sheep.")
    home.extract([])
    assert (home.states(), home.applied.dormant) == (["Dana keeps sheep. active"], {})


def test_a_saved_claim_goes_with_an_edit_of_its_message(home):
    saved = home.history.claims
    home.confirm(home.about("invoices").belief_id)
    home.message = home.history.messages[0] = replace(home.message, text=TEXT.replace("at last", "no more"))
    home.extract([], saved=saved)
    assert home.held() == [] and len(home.applied.dormant) == 1


def test_a_confirmed_belief_takes_the_users_new_name(home):
    saved = home.history.claims
    home.confirm(home.about("goats").belief_id)
    home.extract(
        [replace(home.claim(["keep goats"], wording=("Sam", "Sam does {}.")), speaker="Sam")], (), saved, "Sam"
    )
    assert [(row.statement, row.band) for row in home.held()] == [("Sam does keep goats.", "HIGH")]


def test_a_kept_claim_is_still_superseded(home):
    saved = home.history.claims
    home.confirm(home.about("Denver").belief_id)
    home.extract([], saved=saved)
    home.history.say("Austin", TODAY + 1, against={"update": saved[0]})
    assert home.states() == ["Austin active", "Dana does live in Denver. superseded"]


def test_claims_that_share_a_quote_are_told_apart_by_their_statements(home):
    violin, chess = (replace(home.claim(FACTS[1:3]), statement=f"Dana plays {it}.") for it in ("the violin", "chess"))
    new = replace(chess, statement="Dana is a chess player.")
    assert [same_fact(old, new, [violin, chess]) for old in (violin, chess)] == [False, True]
