"""Cross-validate the candidate settings of a head, and report what was tried and decided."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from itertools import product
from typing import Any, Literal

import numpy as np

from lumen_pipeline.core.text import counted
from lumen_pipeline.steps.tuning.corrections import Dataset
from lumen_pipeline.steps.tuning.head import MIN_MISTAKES, Example, Flags, HeadName, Hyperparameters, sureness_of
from lumen_pipeline.steps.tuning.versions import Fit, Score

BARS, STRENGTHS = (0, 0.25, 0.3, 0.4, 0.5), (0, 0.1, 0.15, 0.25, 0.35, 0.5, 0.7, 1, 1.4, 2)
CANDIDATES = [Hyperparameters(bar=bar, strength=strength) for strength, bar in product(STRENGTHS, BARS)]

# Users mostly point out mistakes, so doubting everything would look good on their corrections. A candidate must doubt
# held-back mistakes this many times as often as the rest, which counts as at least MIN_OTHERS in a small memory.
SELECTIVITY, MIN_OTHERS = 3, 50

Outcome = Literal["better", "no_better", "regresses", "unselective"]


@dataclass(frozen=True, slots=True)
class Tally:
    """How many mistakes were caught, and how many right cases were kept."""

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
    """How one candidate did."""

    knobs: Hyperparameters
    held_back: Tally
    regression: Tally
    doubted: int
    others: int
    """How many claims or clashes the user has not ruled on. The candidate would doubt `doubted` of them."""

    @property
    def is_selective(self) -> bool:
        net = self.held_back.right - self.held_back.true
        return net / self.held_back.mistakes >= SELECTIVITY * self.doubted / max(self.others, MIN_OTHERS)


@dataclass(frozen=True, slots=True)
class CrossValidation:
    """The results of the version in use and of every candidate, for one head."""

    current: Result
    candidates: Sequence[Result]

    @property
    def floor(self) -> int:
        """The regression score to reach: that of the version in use or of the shipped models, whichever is higher."""
        return max(self.current.regression.right, self.current.regression.true)

    def outcome(self, result: Result) -> Outcome:
        if result.held_back.right <= self.current.held_back.right:
            return "no_better"
        if result.regression.right < self.floor:
            return "regresses"
        return "better" if result.is_selective else "unselective"

    @property
    def best(self) -> Result:
        """The candidate that passes most tests, then judges most corrections rightly. Of equals, the gentlest."""
        passed = ("no_better", "regresses", "unselective", "better")
        return max(self.candidates, key=lambda each: (passed.index(self.outcome(each)), each.held_back.right))

    def fit(self, until: datetime) -> Fit | None:
        """Return the fit to adopt, or None if no candidate is better."""
        if self.outcome(best := self.best) != "better":
            return None
        held_back = Score(before=self.current.held_back.right, after=best.held_back.right, of=best.held_back.size)
        regression = Score(before=self.floor, after=best.regression.right, of=best.regression.size)
        return Fit(knobs=best.knobs, until=until, held_back=held_back, regression=regression)


def cross_validate(dataset: Dataset, in_use: Fit | None) -> CrossValidation:
    """Score the version in use and every candidate."""
    known = dataset.known(in_use.knobs, in_use.until) if in_use else []
    (current,) = _results(dataset, known, [in_use.knobs if in_use and known else Hyperparameters()])
    return CrossValidation(current, _results(dataset, list(range(len(dataset.examples))), CANDIDATES))


def _results(dataset: Dataset, known: list[int], tried: Sequence[Hyperparameters]) -> list[Result]:
    """Score each setting by leaving one out, so that no correction is judged by a head that has seen it."""
    head, regression = dataset.head(known), dataset.built_in().regression
    groups = ([each.case for each in dataset.examples], [each.case for each in regression], dataset.others)
    corrected, built_in, others = ((sureness_of(cases), head.likeness(cases)) for cases in groups)
    corrected[1][known] = head.leave_one_out()
    return [
        Result(
            knobs,
            _tally(dataset.examples, knobs.doubts(*corrected)),
            _tally(regression, knobs.doubts(*built_in)),
            int(knobs.doubts(*others).sum()),
            len(dataset.others),
        )
        for knobs in tried
    ]


def _tally(examples: Sequence[Example], doubted: Flags) -> Tally:
    wrong = np.array([each.wrong for each in examples], np.bool_)
    true = np.array([each.testable and not each.wrong for each in examples], np.bool_)
    return Tally(*(int(flags.sum()) for flags in (wrong & doubted, wrong, true & ~doubted, true)))


SHOWN = 10  # of what would be doubted; `--json` has all

TITLES: dict[HeadName, str] = {"claims": "Wrong extractions", "clashes": "False clashes"}
EFFECTS: dict[HeadName, str] = {"claims": "holds back", "clashes": "takes for nuances"}
HOW_TO_TEACH: dict[HeadName, str] = {
    "claims": "`lumen dispute` or `lumen correct` a belief that you never said",
    "clashes": 'answer "both hold" in `lumen review`',
}
REASONS: dict[Outcome, str] = {
    "better": "it does better on held-back corrections, and no worse on the regression set",
    "no_better": "no candidate does better on held-back corrections than what is in use",
    "regresses": "each candidate that does better on held-back corrections does worse on the regression set",
    "unselective": f"it doubts your mistakes less than {SELECTIVITY} times as often as what you have not corrected",
}


@dataclass(frozen=True, slots=True)
class HeadReport:
    job: HeadName
    mistakes: int
    upheld: int
    validation: CrossValidation | None = None
    """None if there are too few mistakes to try anything."""
    doubted: Sequence[str] = ()
    """What a better candidate doubts, among all that the user has not ruled on."""

    @property
    def outcome(self) -> str:
        return self.validation.outcome(self.validation.best) if self.validation else "too_few"

    @property
    def needed(self) -> int:
        return max(MIN_MISTAKES - self.mistakes, 0)

    @property
    def reason(self) -> str:
        if self.validation:
            return REASONS[self.validation.outcome(self.validation.best)]
        return f"it takes {MIN_MISTAKES} mistakes, one to learn from and one to test on, so {self.needed} more"


@dataclass(frozen=True, slots=True)
class TuningReport:
    heads: Sequence[HeadReport]
    in_use: int
    adopted: bool = False

    @property
    def is_better(self) -> bool:
        return any(head.outcome == "better" for head in self.heads)


def report_json(report: TuningReport) -> dict[str, Any]:
    heads = {head.job: _head_json(head) for head in report.heads}
    return {"adopted": report.adopted, "better": report.is_better, "in_use": report.in_use, "heads": heads}


def report_lines(report: TuningReport) -> Iterator[str]:
    for head in report.heads:
        yield f"{TITLES[head.job]}: {head.mistakes:,} corrected by you, {head.upheld:,} found right"
        yield from (f"  {line}" for line in _head_lines(head))
        yield ""
    if report.adopted:
        yield f"Adopted as tuning {report.in_use}. The next `lumen run` applies it; `lumen tune rollback` undoes it."
    elif report.is_better:
        yield "Nothing was changed. Without --dry-run, this would be adopted."
    else:
        yield f"Nothing was adopted. {version_name(report.in_use).capitalize()} is in use."


def version_name(version: int) -> str:
    return f"tuning {version}" if version else "no tuning"


def _head_lines(head: HeadReport) -> Iterator[str]:
    if not (validation := head.validation):
        yield f"Too few to tune on: {head.reason}."
        yield f"To give one, {HOW_TO_TEACH[head.job]}."
        return
    best, current = validation.best, validation.current
    yield f"Tried {len(validation.candidates)} candidates, holding back each correction in turn."
    columns = {"in use": current} if head.outcome == "no_better" else {"in use": current, "best": best}
    table = [("", *columns), *zip(_LABELS, *map(_figures, columns.values()), strict=True)]
    yield from (f"  {label:<34}" + "".join(f"{cell:>13}" for cell in cells) for label, *cells in table)
    yield f"{'Passed' if head.outcome == 'better' else 'Not adopted'}: {head.reason}."
    if head.doubted:
        yield f"It {EFFECTS[head.job]}:"
        yield from (f"  {text}" for text in head.doubted[:SHOWN])
    if len(head.doubted) > SHOWN:
        yield f"  and {counted(len(head.doubted) - SHOWN, 'other')}"


_LABELS = (
    "bar, strength",
    "held-back mistakes caught",
    "held-back right ones kept",
    "regression set: mistakes caught",
    "regression set: right ones kept",
    "uncorrected ones doubted",
)


def _figures(result: Result) -> tuple[str, ...]:
    def shares(tally: Tally) -> tuple[str, str]:
        return f"{tally.caught:,} of {tally.mistakes:,}", f"{tally.kept:,} of {tally.true:,}"

    knobs = f"{result.knobs.bar:g}, {result.knobs.strength:g}"
    return knobs, *shares(result.held_back), *shares(result.regression), f"{result.doubted:,} of {result.others:,}"


def _head_json(head: HeadReport) -> dict[str, Any]:
    found = {name: getattr(head, name) for name in ("outcome", "reason", "mistakes", "upheld", "needed", "doubted")}
    if not (validation := head.validation):
        return found | {"current": None, "best": None, "candidates": []}
    candidates = [_result_json(result) | {"outcome": validation.outcome(result)} for result in validation.candidates]
    return found | {
        "current": _result_json(validation.current),
        "best": _result_json(validation.best),
        "candidates": candidates,
    }


def _result_json(result: Result) -> dict[str, Any]:
    return asdict(result) | {"knobs": result.knobs.model_dump()}
