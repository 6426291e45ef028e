"""Thoughts and attention as text for a terminal."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, tzinfo
from itertools import zip_longest
from shutil import get_terminal_size
from textwrap import fill, shorten
from typing import Any

from lumen_pipeline.core.text import counted, one_line
from lumen_pipeline.core.times import local_day

Data = Mapping[str, Any]
LEAST_PART = 0.005


def describe_thoughts(thoughts: Sequence[Data]) -> Iterator[str]:
    for thought in thoughts:
        model = "" if thought["tier"] == "arithmetic" else f", {thought['tier']} model"
        cost = f", ${thought['cost']:.4f}" if thought["cost"] else ""
        yield _wrapped(f"{thought['text']} [{thought['faculty']}: {thought['kind']}{model}{cost}]", "- ")
        if thought["question"]:
            yield _wrapped(f"Asks: {thought['question']}", "  ")


def describe_state(state: Data, zone: tzinfo) -> Iterator[str]:
    day = state["tick"] and local_day(datetime.fromisoformat(state["last_tick_at"]), zone)
    ticked = f"tick {state['tick']} was on {day}" if day else "it has not ticked yet"
    yield f"Reflection is {'on' if state['running'] else 'stopped'}, with the profile {state['profile']}; {ticked}."
    spending = f"; ${state['spent_today']:.2f} of ${state['max_cost_per_day']:.2f} spent today"
    yield f"Tiers: {', '.join(state['tiers'])}{spending if 'frontier' in state['tiers'] else ''}."
    concerns = ", ".join(counted(count, kind) for kind, count in state["concerns"].items())
    yield f"\nOn its mind, out of {concerns}:" if state["focus"] else f"\nNothing needs a thought, out of {concerns}."
    for number, focus in enumerate(state["focus"], 1):
        parts = sorted(focus["parts"].items(), key=lambda part: -part[1])
        total = ", ".join(f"{name} {value:.2f}" for name, value in parts if abs(value) >= LEAST_PART)
        yield _wrapped(focus["text"], f"{number:>2}. ")
        yield _wrapped("; ".join(filter(None, (focus["kind"], focus["topic"], *focus["reasons"]))), "    ")
        yield _wrapped(f"score {focus['score']:.2f} ({total}), {focus['tier']} tier", "    ")
    if state["thoughts"]:
        yield "\nLatest thoughts:"
        yield from describe_thoughts(state["thoughts"])


def describe_comparison(comparison: Data) -> Iterator[str]:
    first, second = comparison["profiles"]
    width = max(30, (_width() - 6) // 2)

    def cell(turn: Data | None) -> tuple[str, str]:
        if turn is None:
            return "", ""
        leading = max(turn["parts"], key=turn["parts"].get)
        why = f"{turn['score']:.2f} {leading}; {turn['topic'] or turn['kind']}"
        return shorten(one_line(turn["text"]), width, placeholder="…"), f"  {one_line(why)}"[:width]

    yield f"    {first['name']:<{width}}  {second['name']}"
    for number, (left, right) in enumerate(zip_longest(first["turns"], second["turns"]), 1):
        for margin, a, b in zip((f"{number:>2}. ", "    "), cell(left), cell(right), strict=True):
            yield f"{margin}{a:<{width}}  {b}".rstrip()
    parting = f"They part at turn {comparison['diverge_at']}" if comparison["diverge_at"] else "They do not part"
    yield f"\n{parting}, and have {counted(comparison['shared'], 'concern')} in common."
    for each in (first, second):
        visits = f"visits {counted(each['topics'], 'topic')}"
        yield f"{each['name']} {visits} and changes topic {counted(each['switches'], 'time')}."


def _wrapped(text: str, margin: str) -> str:
    indent = " " * len(margin)
    return fill(one_line(text), _width(), initial_indent=margin, subsequent_indent=indent, break_on_hyphens=False)


def _width() -> int:
    return min(140, max(40, get_terminal_size((120, 24)).columns))
