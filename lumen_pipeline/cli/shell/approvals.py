"""Go through what agents have relayed, for the user to approve or reject."""

import sys

from lumen_pipeline.cli.shell.asking import describe, tell
from lumen_pipeline.core.rows.goals import Goal
from lumen_pipeline.core.text import one_line
from lumen_pipeline.core.times import local_day, utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.reflection.goals.book import read_goals
from lumen_pipeline.reflection.goals.decisions import AREA
from lumen_pipeline.reflection.goals.desk import Desk
from lumen_pipeline.reflection.goals.settling import PENDING
from lumen_pipeline.reflection.questions.service import QuestionDesk
from lumen_pipeline.reflection.tasks.goals import publish_goals
from lumen_pipeline.sources.observations import (
    RelayedStatement,
    agent_observation,
    discard_relayed,
    read_relayed,
    save_observation,
)
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.journal import Journal

CHOICES = "[y] approve, [n] reject, [s] skip, [q] quit: "
ANSWERS = {"y": "y", "yes": "y", "n": "n", "no": "n", "s": "s", "skip": "s", "": "s", "q": "q", "quit": "q"}


def waiting_for_approval(home: Home) -> list[RelayedStatement | Goal]:
    """Observations and answers, then the goals that agents have added. Such a goal has its journal entry's id."""
    added = {entry.entry_id for entry in Journal(home).entries(AREA)}
    goals = read_goals(home, utc_now()).goals if added else []
    return [*read_relayed(home), *(goal for goal in goals if goal.status == PENDING and goal.goal_id in added)]


def ask_for_approval(home: Home, waiting: list[RelayedStatement | Goal]) -> bool:
    """Return False if the user quits."""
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


def _review_observation(home: Home, relayed: RelayedStatement) -> str:
    answer = _ask(_header(home, relayed, "says that you said" if relayed.role == "user" else "notes"), relayed.text)
    if answer == "y":
        save_observation(home, agent_observation(relayed.source_id, relayed.role, relayed.text, relayed.said_at))
        print("Approved. The next run learns from it.")
    if answer in ("y", "n"):
        discard_relayed(home, relayed)
    return answer


def _review_answer(home: Home, relayed: RelayedStatement, question_id: str) -> str:
    desk = QuestionDesk(home)
    question = next((each for each in desk.questions(every=True) if each.question_id == question_id), None)
    if question is None or question.status not in ("open", "merged"):
        header = _header(home, relayed, "answered a question that is no longer open")
        print(f"{header} “{one_line(relayed.text)}”. Dropped.")
        discard_relayed(home, relayed)
        return "n"
    print(describe(question, home.zone()))
    answer = _ask(_header(home, relayed, "says that you answered"), relayed.text)
    if answer == "y":
        tell(desk.answer(question_id, relayed.text))
    if answer in ("y", "n"):
        discard_relayed(home, relayed)
    return answer


def _review_goal(home: Home, goal: Goal) -> str:
    deadline = f", due {goal.deadline.date()}" if goal.deadline else ""
    answer = _ask(f"On {local_day(goal.created_at, home.zone())}, an agent added a goal{deadline}:", goal.statement)
    if answer in ("y", "n"):
        desk = Desk(home, utc_now())
        desk.decide("approve" if answer == "y" else "reject", goal.goal_id)
        publish_goals(home, desk.now)
    return answer


def _header(home: Home, relayed: RelayedStatement, did: str) -> str:
    return f"On {local_day(relayed.said_at, home.zone())}, {relayed.source_id} {did}:"


def _ask(header: str, text: str) -> str:
    """The text is shown whole, and on one line, so that it cannot pose as a prompt."""
    print(f"{header}\n  “{one_line(text)}”")
    while True:
        print(CHOICES, end="", flush=True)
        answer = ANSWERS.get((sys.stdin.readline() or "q").strip().lower())
        print()
        if answer:
            return answer
