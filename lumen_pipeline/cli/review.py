"""The prompts of `lumen review`: what agents have relayed, then the tensions, then the other questions."""

import sys
from typing import Any

from lumen_pipeline.belief_store import HomeStore, PartialStore
from lumen_pipeline.cli.output import day_in, describe_question, short_id
from lumen_pipeline.cli.shell.reports import print_answer, show
from lumen_pipeline.core.text import one_line, printable
from lumen_pipeline.core.times import local_day, utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.query.changes import tensions
from lumen_pipeline.reflection.goals.rows import Goal
from lumen_pipeline.reflection.goals.service import GoalService
from lumen_pipeline.reflection.goals.status import AREA, PENDING, read_goals
from lumen_pipeline.reflection.questions.candidates import WHY_FAR_FETCHED
from lumen_pipeline.reflection.questions.queue import publish_goals
from lumen_pipeline.reflection.questions.rows import Question
from lumen_pipeline.reflection.questions.service import QuestionService, choices_for
from lumen_pipeline.sources.observations import (
    RelayedStatement,
    agent_observation,
    discard_relayed,
    read_relayed,
    save_observation,
)
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.journal import Journal

APPROVAL_CHOICES = "[y] approve, [n] reject, [s] skip, [q] quit: "
APPROVAL_ANSWERS = {"y": "y", "yes": "y", "n": "n", "no": "n", "s": "s", "skip": "s", "": "s", "q": "q", "quit": "q"}
TENSION_CHOICES = "[1] or [2] is right, [c] it changed from 1 to 2, [b] both hold, [u] undo, [s] skip, [q] quit: "


def waiting_for_approval(home: Home) -> list[RelayedStatement | Goal]:
    """Return the relayed observations and answers, then the goals that agents have added."""
    # An added goal has the id of its journal entry.
    added = {entry.entry_id for entry in Journal(home).entries(AREA)}
    goals = read_goals(home, utc_now()).goals if added else []
    return [*read_relayed(home), *(goal for goal in goals if goal.status == PENDING and goal.goal_id in added)]


def review_relayed(home: Home, waiting: list[RelayedStatement | Goal]) -> bool:
    """Ask the user to approve or reject each item. Return False if they quit."""
    for number, item in enumerate(waiting):
        print(f"\n{len(waiting) - number:,} from agents to go")
        try:
            if isinstance(item, Goal):
                answer = _review_goal(home, item)
            elif item.question_id:
                answer = _review_answer(home, item, item.question_id)
            else:
                answer = _review_observation(home, item)
        except LumenError as error:
            print(one_line(str(error)), file=sys.stderr)
            continue
        if answer == "q":
            return False
    return True


def review_tensions(store: HomeStore, include_held: bool) -> None:
    """Ask about each tension, then the other questions. An answer may resolve several, so the list is read anew."""
    skipped: set[tuple[str, str]] = set()
    decided: list[str] = []
    answer = ""
    service = QuestionService(store)
    # These wait at the end of the queue, behind the questions that are worth more.
    later = {frozenset(each.belief_ids) for each in service.questions() if each.why == WHY_FAR_FETCHED}
    while pending := [
        pair
        for pair in tensions(store.home, include_held)
        if _belief_ids(pair) not in skipped and frozenset(_belief_ids(pair)) not in later
    ]:
        first, second = _belief_ids(pending[0])
        print(f"\n{len(pending):,} to go")
        for number, side in enumerate((pending[0]["earlier"], pending[0]["later"]), start=1):
            print(
                printable(f"  {number}. {side['statement']}  ({short_id(side['belief_id'])}, {side['confidence']:.0%})")
            )
            if side["quote"]:
                print(printable(f"     “{side['quote']}” — {day_in(side['last_confirmed_at'], store.zone)}"))
        print(TENSION_CHOICES, end="", flush=True)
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
            case "u" if decided:
                show("undo", store.undo(decided.pop()), as_json=False)
                continue
            case "s" | "":
                skipped.add((first, second))
                continue
            case "q":
                break
            case _:
                continue
        decided.append(outcome.decision_id)
        show("review", outcome, as_json=False)
    left = len(tensions(store.home, include_held))
    print(f"Settled {len(decided):,}; {left:,} left." if decided or left else "No tension is open.")
    if answer != "q":
        _review_questions(service, set(map(frozenset, skipped)))


def _belief_ids(pair: dict[str, Any]) -> tuple[str, str]:
    return pair["earlier"]["belief_id"], pair["later"]["belief_id"]


def _review_questions(service: QuestionService, skipped_tensions: set[frozenset[str]]) -> None:
    """Ask each open question, but not the skipped tensions. The queue is read anew after each answer."""
    skipped: set[str] = set()
    decided: list[str] = []

    def is_due(question: Question) -> bool:
        return question.question_id not in skipped and frozenset(question.belief_ids) not in skipped_tensions

    queue = service.questions()
    if not any(map(is_due, queue)):
        return
    while pending := list(filter(is_due, queue)):
        question = pending[0]
        print(f"\n{len(pending):,} to go\n{describe_question(question, service.home.zone())}")
        choices = f"{offered} or " if (offered := choices_for(question)) else ""
        print(f"{choices}your own words; [d] dismiss, [u] undo, [s] skip, [q] quit: ", end="", flush=True)
        words = (sys.stdin.readline() or "q").strip()
        print()
        try:
            match words.lower():
                case "q" | "quit":
                    break
                case "s" | "skip" | "":
                    skipped.add(question.question_id)
                    continue
                case "u" | "undo":
                    print(
                        f"Taken back: {service.reopen(decided.pop()).question_id[:8]}"
                        if decided
                        else "Nothing to undo."
                    )
                case "d" | "dismiss":
                    decided.append(service.dismiss(question.question_id).question_id)
                case _:
                    print_answer(answered := service.answer(question.question_id, words))
                    if answered.question.status == "answered":
                        decided.append(question.question_id)
                    elif not answered.outcome:
                        skipped.add(question.question_id)
        except LumenError as error:
            print(printable(str(error)), file=sys.stderr)
        queue = service.questions()
    print(f"Closed {len(decided):,}; {len(queue):,} still open.")


def _review_observation(home: Home, relayed: RelayedStatement) -> str:
    answer = _ask_approval(
        _header(home, relayed, "says that you said" if relayed.role == "user" else "notes"), relayed.text
    )
    if answer == "y":
        save_observation(home, agent_observation(relayed.source_id, relayed.role, relayed.text, relayed.said_at))
        print("Approved. The next run learns from it.")
    if answer in ("y", "n"):
        discard_relayed(home, relayed)
    return answer


def _review_answer(home: Home, relayed: RelayedStatement, question_id: str) -> str:
    service = QuestionService(PartialStore(home))
    question = next((each for each in service.questions(every=True) if each.question_id == question_id), None)
    if question is None or question.status not in ("open", "merged"):
        header = _header(home, relayed, "answered a question that is no longer open")
        print(f"{header} “{one_line(relayed.text)}”. Dropped.")
        discard_relayed(home, relayed)
        return "n"
    print(describe_question(question, home.zone()))
    answer = _ask_approval(_header(home, relayed, "says that you answered"), relayed.text)
    if answer == "y":
        print_answer(service.answer(question_id, relayed.text))
    if answer in ("y", "n"):
        discard_relayed(home, relayed)
    return answer


def _review_goal(home: Home, goal: Goal) -> str:
    deadline = f", due {goal.deadline.date()}" if goal.deadline else ""
    answer = _ask_approval(
        f"On {local_day(goal.created_at, home.zone())}, an agent added a goal{deadline}:", goal.statement
    )
    if answer in ("y", "n"):
        service = GoalService(home, utc_now())
        service.decide("approve" if answer == "y" else "reject", goal.goal_id)
        publish_goals(home, service.now)
    return answer


def _header(home: Home, relayed: RelayedStatement, did: str) -> str:
    return f"On {local_day(relayed.said_at, home.zone())}, {relayed.source_id} {did}:"


def _ask_approval(header: str, text: str) -> str:
    """Return y, n, s or q. The text is shown whole and on one line, so that it cannot pose as a prompt."""
    print(f"{header}\n  “{one_line(text)}”")
    while True:
        print(APPROVAL_CHOICES, end="", flush=True)
        answer = APPROVAL_ANSWERS.get((sys.stdin.readline() or "q").strip().lower())
        print()
        if answer:
            return answer
