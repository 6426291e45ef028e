"""Go through the tensions, and then the other questions."""

import sys
from typing import Any

from lumen_pipeline.belief_store import HomeStore
from lumen_pipeline.cli.shell.asking import ask_around
from lumen_pipeline.cli.shell.lines import day_in, short
from lumen_pipeline.cli.shell.output import show
from lumen_pipeline.core.text import printable
from lumen_pipeline.query.changes import tensions
from lumen_pipeline.reflection.questions.candidates import WHY_FAR_FETCHED
from lumen_pipeline.reflection.questions.service import QuestionService

CHOICES = "[1] or [2] is right, [c] it changed from 1 to 2, [b] both hold, [u] undo, [s] skip, [q] quit: "


def review(store: HomeStore, include_held: bool) -> None:
    """The list is read again after each answer, which may have settled other tensions too."""
    skipped: set[tuple[str, str]] = set()
    made: list[str] = []
    answer = ""
    desk = QuestionService(store)
    # These wait at the end of the queue, behind the questions that are worth more.
    later = {frozenset(each.belief_ids) for each in desk.questions() if each.why == WHY_FAR_FETCHED}
    while pending := [
        pair
        for pair in tensions(store.home, include_held)
        if _ids(pair) not in skipped and frozenset(_ids(pair)) not in later
    ]:
        first, second = _ids(pending[0])
        print(f"\n{len(pending):,} to go")
        for number, side in enumerate((pending[0]["earlier"], pending[0]["later"]), start=1):
            print(printable(f"  {number}. {side['statement']}  ({short(side['belief_id'])}, {side['confidence']:.0%})"))
            if side["quote"]:
                print(printable(f"     “{side['quote']}” — {day_in(side['last_confirmed_at'], store.zone)}"))
        print(CHOICES, end="", flush=True)
        answer = (sys.stdin.readline() or "q").strip().lower()[:1]
        print()
        store.refresh()
        match answer:
            case "1" | "2":
                outcome = store.prefer(*((first, second) if answer == "1" else (second, first)))
            case "c":
                outcome = store.supersede(first, second)
            case "b":
                outcome = store.reconcile(first, second)
            case "u" if made:
                show("undo", store.undo(made.pop()), as_json=False)
                continue
            case "s" | "":
                skipped.add((first, second))
                continue
            case "q":
                break
            case _:
                continue
        made.append(outcome.decision_id)
        show("review", outcome, as_json=False)
    left = len(tensions(store.home, include_held))
    print(f"Settled {len(made):,}; {left:,} left." if made or left else "No tension is open.")
    if answer != "q":
        ask_around(desk, set(map(frozenset, skipped)))


def _ids(pair: dict[str, Any]) -> tuple[str, str]:
    return pair["earlier"]["belief_id"], pair["later"]["belief_id"]
