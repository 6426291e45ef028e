"""What a run would cost, and what it did."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from lumen_pipeline.core.text import counted

if TYPE_CHECKING:
    from lumen_pipeline.core.settings.llm import LlmSettings
    from lumen_pipeline.models.llm.session import Llm
    from lumen_pipeline.steps.estimate import Estimate

SIZES = ("calls", "input_tokens", "output_tokens")


def totals(estimates: Sequence["Estimate"]) -> dict[str, float]:
    return {name: round(sum(getattr(each, name) for each in estimates), 4) for name in (*SIZES, "cost")}


def describe_estimate(estimates: Sequence["Estimate"], settings: "LlmSettings") -> Iterator[str]:
    if not estimates:
        yield "This run would call no LLM and cost nothing. --llm names a back end."
        return
    total = totals(estimates)
    yield f"{'task':<8}{'calls':>8}{'tokens in':>13}{'tokens out':>13}{'cost':>10}  model"
    for each in estimates:
        model = f"{each.model} ({each.backend}{', batched' if each.batched else ''})"
        yield f"{_row(each.task, each.calls, each.input_tokens, each.output_tokens, each.cost)}  {model}"
    yield _row("total", *total.values())
    yield ""
    yield "This is an estimate: nothing was called, and nothing was saved."
    if total["cost"] > settings.max_cost:
        yield f"The run would stop at its cap of ${settings.max_cost:.2f}. --max-cost raises it."
    if settings.max_calls is not None and total["calls"] > settings.max_calls:
        yield f"The run would stop at its cap of {counted(settings.max_calls, 'call')}, which llm.max_calls sets."


def spent(llm: "Llm") -> dict[str, float]:
    counts = {name: llm.accounts.counts[name] for name in (*SIZES, "items_waiting")}
    return {**counts, "cost": round(llm.accounts.cost, 6)}


def describe_spending(llm: "Llm") -> Iterator[str]:
    counts = llm.accounts.counts
    if counts["calls"] or counts["items_waiting"]:
        tokens = f"{counts['input_tokens']:,} tokens in and {counts['output_tokens']:,} out"
        waiting = f"; {counted(counts['items_waiting'], 'question')} left for the next run"
        used = f"LLM: {counted(counts['calls'], 'call')}, {tokens}, ${llm.accounts.cost:.2f}"
        yield used + (waiting if counts["items_waiting"] else "")
    if not llm.may_call:
        yield f"LLM: not called. Its earlier answers still count; --llm {llm.settings.backend} has it read what is new"


def _row(task: str, calls: float, input_tokens: float, output_tokens: float, cost: float) -> str:
    return f"{task:<8}{calls:>8,}{input_tokens:>13,}{output_tokens:>13,}{f'${cost:,.2f}':>10}"
