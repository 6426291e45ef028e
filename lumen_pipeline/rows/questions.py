"""What Lumen would like to ask."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

QuestionStatus = Literal["open", "answered", "abandoned", "merged"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    """One question in the queue."""

    question_id: Annotated[str, "Made from what it asks about."]
    text: Annotated[str, "The question."]
    kind: Annotated[str, "What raised it."]
    status: Annotated[QuestionStatus, "open, answered, abandoned or merged."] = "open"
    priority: Annotated[float, "From 1 to 10. The highest is asked first."] = 5.0
    raised_at: Annotated[datetime, "When it was first raised, in UTC."]
    closed_at: Annotated[datetime | None, "When it left the queue, in UTC."] = None
    answer: Annotated[str | None, "The answer."] = None
    thought_id: Annotated[str | None, "The thought that raised it."] = None
    goal_id: Annotated[str | None, "The goal that needs its answer."] = None
    belief_ids: Annotated[tuple[str, ...], "The beliefs that it asks about."] = ()
    message_keys: Annotated[tuple[str, ...], "The messages that it rests on. It is forgotten with any of them."] = ()
