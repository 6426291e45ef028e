"""Fit candidates for one head, and find out whether any deserves to be adopted."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import product
from typing import Literal

import numpy as np

from lumen_pipeline.steps.tuning.corrections import Dataset
from lumen_pipeline.steps.tuning.head import Example, Flags, Hyperparameters, sureness_of
from lumen_pipeline.steps.tuning.versions import Fit, Score

BARS, STRENGTHS = (0, 0.25, 0.3, 0.4, 0.5), (0, 0.1, 0.15, 0.25, 0.35, 0.5, 0.7, 1, 1.4, 2)
CANDIDATES = [Hyperparameters(bar=bar, strength=strength) for strength, bar in product(STRENGTHS, BARS)]

# Users mostly point out mistakes, so doubting everything would look good on their corrections. A candidate must doubt
# held-back mistakes this many times as often as the rest, which counts as at least FEWEST_OTHERS in a small memory.
SELECTIVITY, FEWEST_OTHERS = 3, 50

Outcome = Literal["better", "no_better", "regresses", "unselective"]


@dataclass(frozen=True, slots=True)
class Tally:
    caught: int
    mistakes: int
    kept: int
    true: int

    @property
    def right(self) -> int:
        return self.caught + self.kept

    @property
    def size(self) -> int:
        return self.mistakes + self.true


@dataclass(frozen=True, slots=True)
class Result:
    knobs: Hyperparameters
    held_back: Tally
    regression: Tally
    doubted: int
    others: int
    """How many claims or clashes the user has not ruled on. It would doubt `doubted` of them."""

    @property
    def is_selective(self) -> bool:
        net = self.held_back.right - self.held_back.true
        return net / self.held_back.mistakes >= SELECTIVITY * self.doubted / max(self.others, FEWEST_OTHERS)


@dataclass(frozen=True, slots=True)
class Trial:
    current: Result
    candidates: Sequence[Result]

    @property
    def floor(self) -> int:
        """Neither the version in use nor the shipped models may be undercut."""
        return max(self.current.regression.right, self.current.regression.true)

    def outcome(self, result: Result) -> Outcome:
        if result.held_back.right <= self.current.held_back.right:
            return "no_better"
        if result.regression.right < self.floor:
            return "regresses"
        return "better" if result.is_selective else "unselective"

    @property
    def best(self) -> Result:
        """The one that passes most tests, and then judges most corrections rightly. Of equals, the gentlest."""
        passed = ("no_better", "regresses", "unselective", "better")
        return max(self.candidates, key=lambda each: (passed.index(self.outcome(each)), each.held_back.right))

    def fit(self, until: datetime) -> Fit | None:
        if self.outcome(best := self.best) != "better":
            return None
        held_back = Score(before=self.current.held_back.right, after=best.held_back.right, of=best.held_back.size)
        regression = Score(before=self.floor, after=best.regression.right, of=best.regression.size)
        return Fit(knobs=best.knobs, until=until, held_back=held_back, regression=regression)


def run_trial(course: Dataset, in_use: Fit | None) -> Trial:
    known = course.known(in_use.knobs, in_use.until) if in_use else []
    (current,) = _results(course, known, [in_use.knobs if in_use and known else Hyperparameters()])
    return Trial(current, _results(course, list(range(len(course.examples))), CANDIDATES))


def _results(course: Dataset, known: list[int], tried: Sequence[Hyperparameters]) -> list[Result]:
    """No correction is ever judged by a head that has seen it."""
    head, regression = course.head(known), course.built_in().regression
    groups = ([each.case for each in course.examples], [each.case for each in regression], course.others)
    corrected, built_in, others = ((sureness_of(cases), head.likeness(cases)) for cases in groups)
    corrected[1][known] = head.held_back()
    return [
        Result(
            knobs,
            _tally(course.examples, knobs.doubts(*corrected)),
            _tally(regression, knobs.doubts(*built_in)),
            int(knobs.doubts(*others).sum()),
            len(course.others),
        )
        for knobs in tried
    ]


def _tally(examples: Sequence[Example], doubted: Flags) -> Tally:
    wrong = np.array([each.wrong for each in examples], np.bool_)
    true = np.array([each.testable and not each.wrong for each in examples], np.bool_)
    return Tally(*(int(flags.sum()) for flags in (wrong & doubted, wrong, true & ~doubted, true)))
