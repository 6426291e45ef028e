"""What `lumen tune` tried and decided, as words and as JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from lumen_pipeline.core.text import counted
from lumen_pipeline.reflection.tuning.trial import SELECTIVITY, Outcome, Result, Tally, Trial
from lumen_pipeline.steps.tuning.head import MIN_MISTAKES, HeadName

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
class HeadAccount:
    job: HeadName
    mistakes: int
    upheld: int
    trial: Trial | None = None
    """None when there are too few mistakes to try anything."""
    doubted: Sequence[str] = ()
    """What a better candidate doubts, among all that the user has not ruled on."""

    @property
    def outcome(self) -> str:
        return self.trial.outcome(self.trial.best) if self.trial else "too_few"

    @property
    def needed(self) -> int:
        return max(MIN_MISTAKES - self.mistakes, 0)

    @property
    def reason(self) -> str:
        if self.trial:
            return REASONS[self.trial.outcome(self.trial.best)]
        return f"it takes {MIN_MISTAKES} mistakes, one to learn from and one to test on, so {self.needed} more"


@dataclass(frozen=True, slots=True)
class Account:
    heads: Sequence[HeadAccount]
    in_use: int
    adopted: bool = False

    @property
    def is_better(self) -> bool:
        return any(head.outcome == "better" for head in self.heads)


def as_json(account: Account) -> dict[str, Any]:
    heads = {head.job: _head_json(head) for head in account.heads}
    return {"adopted": account.adopted, "better": account.is_better, "in_use": account.in_use, "heads": heads}


def in_words(account: Account) -> Iterator[str]:
    for head in account.heads:
        yield f"{TITLES[head.job]}: {head.mistakes:,} corrected by you, {head.upheld:,} found right"
        yield from (f"  {line}" for line in _head_lines(head))
        yield ""
    if account.adopted:
        yield f"Adopted as tuning {account.in_use}. The next `lumen run` applies it; `lumen tune rollback` undoes it."
    elif account.is_better:
        yield "Nothing was changed. Without --dry-run, this would be adopted."
    else:
        yield f"Nothing was adopted. {name_of(account.in_use).capitalize()} is in use."


def name_of(version: int) -> str:
    return f"tuning {version}" if version else "no tuning"


def _head_lines(head: HeadAccount) -> Iterator[str]:
    if not (trial := head.trial):
        yield f"Too few to tune on: {head.reason}."
        yield f"To give one, {HOW_TO_TEACH[head.job]}."
        return
    best, current = trial.best, trial.current
    yield f"Tried {len(trial.candidates)} candidates, holding back each correction in turn."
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


def _head_json(head: HeadAccount) -> dict[str, Any]:
    found = {name: getattr(head, name) for name in ("outcome", "reason", "mistakes", "upheld", "needed", "doubted")}
    if not (trial := head.trial):
        return found | {"current": None, "best": None, "candidates": []}
    candidates = [_result_json(result) | {"outcome": trial.outcome(result)} for result in trial.candidates]
    return found | {"current": _result_json(trial.current), "best": _result_json(trial.best), "candidates": candidates}


def _result_json(result: Result) -> dict[str, Any]:
    return asdict(result) | {"knobs": result.knobs.model_dump()}
