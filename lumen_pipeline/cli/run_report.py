"""What `lumen run` and `lumen rebuild` print: the changes to the beliefs, and the cost of the LLM calls."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import tzinfo
from itertools import zip_longest
from typing import TYPE_CHECKING

from lumen_pipeline.core.text import counted
from lumen_pipeline.query.run_changes import Changes, Pair, Statement

if TYPE_CHECKING:
    from lumen_pipeline.core.settings.llm import LlmSettings
    from lumen_pipeline.models.llm.session import Llm
    from lumen_pipeline.steps.estimate import Estimate


BELIEFS_SHOWN = 24
PAIRS_SHOWN = 8
SIZES = ("calls", "input_tokens", "output_tokens")


def describe_changes(changes: Changes, zone: tzinfo) -> Iterator[str]:
    if changes.learned:
        yield f"Learned {counted(len(changes.learned), 'new belief')}"
        yield from _by_topic(changes.learned, zone)
    else:
        yield "Learned nothing new"
    yield from _pairs("Changed", changes.superseded, "was:", "now:", zone)
    yield from _pairs("Open tensions", changes.tensions, "said:", "also:", zone)
    beliefs, topics, conversations = (
        counted(changes.counts[f"{noun}s"], noun) for noun in ("belief", "topic", "conversation")
    )
    yield ""
    yield f"{beliefs} in {topics}, from {conversations}"
    yield f"Store: {changes.store}"
    yield f"Pages: {changes.pages} (start at index.md)"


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
        yield f"{_estimate_row(each.task, each.calls, each.input_tokens, each.output_tokens, each.cost)}  {model}"
    yield _estimate_row("total", *total.values())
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


def _by_topic(learned: Sequence[Statement], zone: tzinfo) -> Iterator[str]:
    """Yield the new beliefs by topic. Topics take turns, so that a large one does not fill the screen."""
    by_topic: dict[str | None, list[Statement]] = defaultdict(list)
    for belief in learned:
        if belief.state not in ("superseded", "disputed", "contracted"):
            by_topic[belief.topic].append(belief)
    largest = sorted(by_topic, key=lambda topic: (topic is None, -len(by_topic[topic])))[: BELIEFS_SHOWN // 3]
    turns = [belief for turn in zip_longest(*(by_topic[topic] for topic in largest)) for belief in turn if belief]
    shown = set(turns[:BELIEFS_SHOWN])
    for topic in largest:
        yield f"  {topic or 'Everything else'}"
        yield from (f"    - {belief.line(zone)}" for belief in by_topic[topic] if belief in shown)
    if len(learned) > len(shown):
        yield f"  and {len(learned) - len(shown):,} more"


def _pairs(heading: str, pairs: Sequence[Pair], first: str, second: str, zone: tzinfo) -> Iterator[str]:
    if pairs:
        yield ""
        yield heading
    for pair in pairs[:PAIRS_SHOWN]:
        yield f"  - {first} {pair.earlier.line(zone)}"
        yield f"    {second} {pair.later.line(zone)}"
    if len(pairs) > PAIRS_SHOWN:
        yield f"  and {len(pairs) - PAIRS_SHOWN:,} more"


def _estimate_row(task: str, calls: float, input_tokens: float, output_tokens: float, cost: float) -> str:
    return f"{task:<8}{calls:>8,}{input_tokens:>13,}{output_tokens:>13,}{f'${cost:,.2f}':>10}"
