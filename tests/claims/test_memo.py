import json
import random
from dataclasses import replace

import pytest

from lumen_pipeline.claims.contradictions import find_conflicts
from lumen_pipeline.claims.deduplication import deduplicate
from lumen_pipeline.claims.neighbours import earlier_neighbours
from lumen_pipeline.core.memo import Memo
from lumen_pipeline.core.settings.sections import ClaimSettings
from tests.claims.making import claims_over_time

FACTS = (
    *(f"Tove lives in {city}." for city in ("Oslo", "Bergen", "Ghent")),
    *(f"Tove's rent is {rent} a month." for rent in (900, 950)),
    "Tove is allergic to peanuts.",
    "Tove has a peanut allergy.",
    "Tove moved to Bergen.",
)
SETTINGS = ClaimSettings(neighbours=2)


def saved(memo):
    return Memo(json.loads(json.dumps(memo.sections)))


def relate(claims, models, memo):
    groupings = deduplicate(claims, models.embedder, models.pairs, SETTINGS, memo.part("repeats"))
    return groupings, find_conflicts(claims, groupings, models.embedder, models.pairs, SETTINGS, memo.part("clashes"))


@pytest.mark.parametrize("seed", range(3))
def test_claims_that_come_go_and_change_in_any_order_relate_as_in_a_rebuild(models, seed):
    rng = random.Random(seed)
    every, memo = claims_over_time(*rng.choices(FACTS, k=24)), Memo()
    for _ in range(25):
        changed = rng.randrange(len(every))
        every[changed] = replace(every[changed], scope=rng.choice([None, "project:a", "project:b"]))
        claims = [claim for claim in every if rng.random() < 0.9]
        memo = saved(memo)
        assert relate(claims, models, memo) == relate(claims, models, Memo())
        assert earlier_neighbours(claims, models.embedder, 2, memo) == earlier_neighbours(claims, models.embedder, 2)


def test_only_a_new_claim_is_compared(models, monkeypatch):
    *old, new = claims_over_time(*FACTS)
    relate(old, models, memo := Memo())
    asked, classify = [], models.pairs.classify
    monkeypatch.setattr(models.pairs, "classify", lambda pairs, keys: asked.extend(keys) or classify(pairs, keys))
    relate([*old, new], models, saved(memo))
    assert asked and all(new.message_key in keys for keys in asked)


def test_a_memo_holds_no_text_and_drops_what_is_no_longer_used(models):
    claims = claims_over_time(*FACTS)
    relate(claims, models, first := Memo())
    relate(claims[:3], models, second := saved(first))
    assert "peanut" not in json.dumps(first.sections)
    assert first.key(claims[-1]) in json.dumps(first.sections)
    assert first.key(claims[-1]) not in json.dumps(second.sections)
