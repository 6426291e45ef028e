"""The tools of the question queue. Their docstrings are what an agent is told about them."""

from dataclasses import dataclass
from typing import Annotated

from mcp.server.mcpserver import Context
from pydantic import Field

from lumen_pipeline.belief_store import HomeStore
from lumen_pipeline.mcp.observing import WAITS, source_of
from lumen_pipeline.mcp.reading import as_data
from lumen_pipeline.query import Memory
from lumen_pipeline.reflection.questions.service import QuestionService, choices_for, question_json

SHOWN = ("question_id", "kind", "status", "text", "why", "belief_ids", "statements", "quotes", "closed_by", "answer")
PROPOSED = ("proposed_answer", "proposed_from")


@dataclass(frozen=True)
class Questioning:
    memory: Memory

    def questions(
        self,
        limit: Annotated[int, Field(ge=1, le=50, description="How many.")] = 10,
        include_closed: Annotated[bool, Field(description="After the open ones, those that were closed.")] = False,
    ) -> str:
        """What the memory would like to ask the user, best first. Ask one when it suits the conversation."""
        rows = [(question_json(each), choices_for(each)) for each in self._desk().questions(include_closed)[:limit]]
        return as_data(
            [
                {name: row[name] for name in (*SHOWN, *PROPOSED) if row[name]}
                | {"answers": choices or "the user's words"}
                for row, choices in rows
            ]
        )

    def answer_question(
        self,
        question_id: Annotated[str, Field(description="From `questions`.")],
        answer: Annotated[
            str, Field(description="The user's words, verbatim. They may start with one of the question's `answers`.")
        ],
        context: Context,
    ) -> str:
        """Pass on the user's answer to a question. It confirms or retires beliefs, so never answer for them. By
        default it counts only once the user has approved it."""
        if self.memory.home.settings().mcp.require_approval:
            question = self._desk().relay(question_id, answer, source_of(context))
            return as_data({"result": WAITS, "status": question.status, "decision_id": None, "changed": []})
        answered = self._desk().answer(question_id, answer)
        outcome = answered.outcome
        changed = [shift.after for shift in outcome.shifts if shift.after] if outcome else []
        return as_data(
            {
                "result": answered.summary,
                "status": answered.question.status,
                "decision_id": outcome and outcome.decision_id,
                "changed": [{"id": each.id, "text": each.content, "state": each.state} for each in changed],
            }
        )

    def _desk(self) -> QuestionService:
        return QuestionService(HomeStore(self.memory.home))
