"""The head and the tests that it must pass, on vectors that are laid out by hand."""

import json
from datetime import datetime

import numpy as np
import pytest

from lumen_pipeline.errors import LumenError
from lumen_pipeline.reflection.tuning.evaluation import cross_validate
from lumen_pipeline.steps.tuning.corrections import Dataset
from lumen_pipeline.steps.tuning.head import (
    HEADS,
    ORDINARY,
    REGRESSION,
    BuiltInExamples,
    Case,
    Example,
    Head,
    Hyperparameters,
)
from lumen_pipeline.steps.tuning.versions import Versions, read_versions, write_versions
from lumen_pipeline.store.home import Home

MAY, JUNE = datetime(2026, 5, 1), datetime(2026, 6, 1)
AXES = np.eye(200, dtype=np.float32)


def vector(kind, number):
    """Two of one kind have a cosine of 0.7, and two of different kinds have none."""
    return 0.7**0.5 * AXES[kind] + 0.3**0.5 * AXES[20 + number]


def case(kind, number, sureness=0.95):
    return Case(vector(kind, number)[None], sureness)


def dataset(examples, others=(), times=None, regression=None):
    return Dataset(
        examples, times or [MAY] * len(examples), others, lambda: BuiltInExamples(regression or UNRELATED, EVERYDAY)
    )


EVERYDAY = [Case(axis[None], 1) for axis in AXES[130:]]
ALIKE = [Example(case(0, number), wrong=True) for number in (0, 1)]
UNRELATED = [Example(case(8, 100 + number), wrong=False) for number in range(5)]


def test_two_mistakes_of_a_kind_teach_doubt_of_a_third_and_of_nothing_else():
    taught = dataset(ALIKE, [case(1, 2), case(0, 3), case(2, 4, sureness=0.2)])
    fit = cross_validate(taught, None).fit(MAY)
    assert (fit.held_back.before, fit.held_back.after, fit.held_back.of) == (0, 2, 2)
    assert taught.doubted(fit.knobs, fit.until) == [1]


@pytest.mark.parametrize(
    ("examples", "others", "regression", "outcome"),
    [
        ([ALIKE[0], Example(case(1, 1), wrong=True)], [], UNRELATED, "no_better"),
        ([*ALIKE, *(Example(case(0, n), wrong=False) for n in range(2, 8))], [], UNRELATED, "no_better"),
        (ALIKE, [], [*UNRELATED, Example(case(0, 5), wrong=False)], "regresses"),
        (ALIKE, [case(0, number) for number in range(2, 42)], UNRELATED, "unselective"),
    ],
    ids=["mistakes with nothing in common", "their like was confirmed", "a built-in claim is lost", "all is doubted"],
)
def test_a_candidate_that_fails_a_test_is_not_adopted(examples, others, regression, outcome):
    validation = cross_validate(dataset(examples, others, regression=regression), None)
    assert validation.outcome(validation.best) == outcome
    assert validation.fit(MAY) is None


def test_mistakes_that_the_models_were_unsure_of_raise_the_bar():
    unsure = [Example(case(kind, kind, sureness=0.22), wrong=True) for kind in (0, 1)]
    assert cross_validate(dataset(unsure), None).fit(MAY).knobs == Hyperparameters(bar=0.25)


def test_a_candidate_must_beat_the_version_in_use():
    in_use = cross_validate(dataset(ALIKE), None).fit(MAY)
    assert cross_validate(dataset(ALIKE), in_use).fit(JUNE) is None
    later = dataset(
        [*ALIKE, *(Example(case(1, n), wrong=True) for n in (2, 3, 5))], [case(1, 4)], [MAY] * 2 + [JUNE] * 3
    )
    assert later.doubted(in_use.knobs, in_use.until) == []
    fit = cross_validate(later, in_use).fit(JUNE)
    assert (fit.held_back.before, fit.held_back.after) == (2, 3)
    assert later.doubted(fit.knobs, fit.until) == [0]


def test_a_one_off_casts_no_doubt_once_other_mistakes_recur():
    one_off = Example(case(1, 2), wrong=True)
    assert Head([one_off], EVERYDAY).likeness([case(1, 3)]) > 1
    assert Head([*ALIKE, one_off], EVERYDAY).likeness([case(1, 3)]) < 0.1


def test_a_head_lapses_if_what_is_left_of_it_would_not_pass():
    knobs, one_offs = Hyperparameters(strength=1), [Example(case(kind, kind), wrong=True) for kind in (7, 8)]
    assert dataset([*ALIKE, *one_offs], [case(0, 3)]).doubted(knobs) == [0]
    assert dataset(one_offs, [case(0, 3)]).doubted(knobs) is None
    assert dataset(ALIKE[:1], [case(0, 3)]).doubted(knobs) is None


def test_a_mistake_that_looks_ordinary_reaches_less_far():
    outlandish, ordinary = (
        Head(ALIKE[:1], [*EVERYDAY, near]).likeness([case(0, 3)])[0] for near in (case(9, 9), case(0, 9))
    )
    assert outlandish > 5 and ordinary < 1


def test_clashes_are_alike_only_if_both_sides_are():
    def pair(one, other, number):
        return Case(np.stack([vector(one, number), vector(other, number + 1)]), 0.9)

    same, turned, half = Head([Example(pair(0, 1, 0), wrong=True)], []).likeness(
        [pair(0, 1, 2), pair(1, 0, 4), pair(0, 0, 6)]
    )
    assert same == turned > 1 and half == 0


def test_holding_back_is_the_same_as_fitting_without():
    random = np.random.default_rng(0)
    rows = random.normal(size=(12, 1, 5))
    cases = [Case(row / np.linalg.norm(row), 1) for row in rows]
    examples, ordinary = [Example(each, wrong=number % 3 > 0) for number, each in enumerate(cases[:9])], cases[9:]
    refitted = [Head(examples[:n] + examples[n + 1 :], ordinary).likeness([cases[n]])[0] for n in range(9)]
    assert Head(examples, ordinary).leave_one_out() == pytest.approx(refitted, abs=1e-3)


@pytest.fixture
def versions():
    fit = cross_validate(dataset(ALIKE), None).fit(MAY)
    return Versions().adopting({"claims": fit}, MAY).adopting({"clashes": fit}, JUNE)


def test_a_rollback_returns_to_what_was_replaced(versions):
    assert set(versions.fits) == {"claims", "clashes"}
    third = versions.rolled_back(None).adopting({}, JUNE)
    assert (third.in_use, set(third.fits), third.rolled_back(None).in_use) == (3, {"claims"}, 1)
    assert third.rolled_back(0).fits == {} and third.rolled_back(2).fingerprint == versions.fingerprint
    for spent, number in ((third, 4), (third, -1), (Versions(), None)):
        with pytest.raises(LumenError, match=r"no tuning"):
            spent.rolled_back(number)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"bar": 0.0', '"bar": -0.2'),
        ('"bar": 0.0', '"bar": NaN'),
        ('"bar": 0.0', '"verified": 0.01'),
        ('"in_use": 2', '"in_use": 2, "llm": {"max_cost": 99}'),
        ('"claims"', '"secrets"'),
        ('"in_use": 2', '"in_use": 3'),
        ("}", ""),
    ],
)
def test_a_version_can_hold_nothing_but_its_knobs(versions, tmp_path, old, new):
    home = Home(tmp_path).create()
    write_versions(home, versions)
    assert read_versions(home) == versions
    file = home.history / "tunings.json"
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(LumenError, match=r"tunings\.json"):
        read_versions(home)


@pytest.mark.parametrize("job", HEADS)
def test_no_head_is_fitted_on_the_regression_set(job):
    regression, ordinary = (json.loads(file.read_text(encoding="utf-8"))[job] for file in (REGRESSION, ORDINARY))
    assert {row["wrong"] for row in regression} == {True, False}
    assert [row for row in regression if row["statements"] in ordinary] == []
