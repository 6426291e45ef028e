"""The tools of the MCP server. A tool's docstring is what an agent is told about it."""

import json
import re
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from mcp.server.mcpserver import Context
from pydantic import Field

from lumen_pipeline.belief_store import PartialStore
from lumen_pipeline.core.rows.evidence import Role
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.mcp.sandbox import Limits, run_sql
from lumen_pipeline.query import Memory
from lumen_pipeline.query.context import format_hits
from lumen_pipeline.query.marking import marked
from lumen_pipeline.reflection.goals.service import GoalService
from lumen_pipeline.reflection.goals.status import read_goals
from lumen_pipeline.reflection.questions.queue import publish_goals
from lumen_pipeline.reflection.questions.service import QuestionService, choices_for, question_json
from lumen_pipeline.reflection.state import start_loop, stop_loop
from lumen_pipeline.sources.messages import sanitise
from lumen_pipeline.sources.observations import RelayedStatement, agent_observation, save_observation, save_relayed
from lumen_pipeline.store.connection import fetch_plain

LONGEST_LIST = 40
PAGE_CHARACTERS = 40_000
# An agent's note weighs as an upstream summary does: less than the user's own words.
ROLES: dict[str, Role] = {"user": "user", "agent": "summary"}
AWAITS_APPROVAL = "It waits for the user's approval in `lumen review`."
QUESTION_FIELDS = (
    "question_id",
    "kind",
    "status",
    "text",
    "why",
    "belief_ids",
    "statements",
    "quotes",
    "closed_by",
    "answer",
)
PROPOSAL_FIELDS = ("proposed_answer", "proposed_from")
GOALS_SHOWN, EVENTS_SHOWN = 60, 3
GOAL_FIELDS = (
    "goal_id",
    "parent_id",
    "subject",
    "statement",
    "origin",
    "status",
    "review",
    "priority",
    "deadline",
    "quote",
)

Question = Annotated[str, Field(description="A question in plain words. It may name a person or a date.")]
AsOf = Annotated[str | None, Field(description="An ISO date: use only what had been said by then.")]
AgentId = Annotated[str | None, Field(description="An attention profile from `list_agents`. Default: the one in use.")]


@dataclass(frozen=True)
class ReadingTools:
    memory: Memory

    def recall(
        self,
        question: Question,
        k: Annotated[int, Field(ge=1, le=50, description="How many hits.")] = 10,
        as_of: AsOf = None,
        deep: Annotated[bool, Field(description="Rerank with a second model: slower, a little better.")] = False,
    ) -> str:
        """Search the user's beliefs and messages. A hit has a statement, confidence, dates, an id and a quote.
        Text marked as pasted or invented says nothing about the user."""
        return format_hits(self.memory.recall(question, k, as_of=as_of, deep=deep), self.memory.home.zone())

    def context(
        self,
        question: Annotated[str | None, Field(description="A question. Leave it out to get the profile.")] = None,
        budget: Annotated[int, Field(ge=1, le=20_000, description="The most tokens to return.")] = 2000,
        as_of: AsOf = None,
        project: Annotated[str | None, Field(description="The name or absolute path of the open repository.")] = None,
    ) -> str:
        """What to know before answering: beliefs, open tensions and topic briefs. Empty if nothing is relevant.
        With a project, it gives that repository's beliefs and the global ones, and no other repository's."""
        return self.memory.context(question or None, budget, as_of=as_of, project=project or None).text

    def topics(self) -> str:
        """List the topics that the memory has pages on, the largest first."""
        rows = fetch_plain(self.memory.home, "select_topics", {})
        return _as_data(
            [{name: row[name] for name in ("topic_id", "label", "beliefs", "last_said_at")} for row in rows]
        )

    def topic_page(
        self,
        topic: Annotated[str, Field(description="A topic's id or label, or `unsorted`.")],
        offset: Annotated[int, Field(ge=0, description="Where to go on in a long page.")] = 0,
    ) -> str:
        """Read one topic's page: what holds, what changed and what is in tension, with quotes."""
        for page in self.memory.pages(topic):
            end = offset + PAGE_CHARACTERS
            more = f"\n(The page goes on at offset {end}.)" if end < len(page.markdown) else ""
            return marked(page.markdown[offset:end] + more)
        raise LumenError("no topic has that id or label: `topics` lists them")

    def explain(self, belief_id: Annotated[str, Field(description="A belief's id, or the start of it.")]) -> str:
        """Why a belief is held: its quotes, history, contradictions and confidence."""
        return _as_data(_shortened(self.memory.explain(belief_id)))

    def changes(self, since: Annotated[str, Field(description="An ISO date, or a duration: 7d.")] = "30d") -> str:
        """What was learned, revised, said again and faded since a date, newest first."""
        return _as_data(_shortened(self.memory.changes(since)))

    def sql(self, query: Annotated[str, Field(description="One DuckDB SELECT.")]) -> str:
        """Query the store read-only. Main tables: beliefs, claims, messages, topics, contradictions; also
        beliefs_as_of('2026-03-01'). SHOW TABLES lists all, and duckdb_columns() has a comment on each column."""
        return _as_data(run_sql(self.memory.home, query, Limits()))


@dataclass(frozen=True)
class ObservationTools:
    memory: Memory

    def observe(
        self,
        content: Annotated[str, Field(description="One or a few sentences.")],
        context: Context,
        said_by: Annotated[
            Literal["user", "agent"],
            Field(description="`user` only for the user's own words, verbatim. `agent` for anything in yours."),
        ] = "agent",
    ) -> str:
        """Save something new and lasting about the user or their work. By default it counts only once the user has
        approved it. Never save what you got from this memory."""
        role, now, source = ROLES[said_by], utc_now(), _source_of(context)
        text = sanitise(content, role)
        if not text:
            raise LumenError("nothing was saved: the content is empty, or is Lumen's own output")
        if said_by == "agent" and self._repeats_a_belief(text):
            return "Not saved: the memory already holds this, and an agent's repeating it is no evidence."
        observation = agent_observation(source, role, text, now)
        if self.memory.home.settings().mcp.require_approval:
            save_relayed(self.memory.home, RelayedStatement(source, role, text, now))
            return f"Saved as message {observation.message_id}. {AWAITS_APPROVAL}"
        save_observation(self.memory.home, observation)
        return f"Saved as message {observation.message_id}. The next run learns from it."

    def _repeats_a_belief(self, text: str) -> bool:
        """Return True if the text is a belief's statement, alone or with the details that the tools print after it."""
        statement = re.sub(r"^(?:- )?(?:\[[^]]*\] )?|[. ]*(?:\([^()]*\))?[. ]*$", "", text)
        query = "FROM beliefs WHERE lower(rtrim(statement, '.')) = lower(?) LIMIT 1"
        return self.memory.home.database.is_file() and bool(self.memory.sql(query, [statement]))


@dataclass(frozen=True)
class QuestionTools:
    memory: Memory

    def questions(
        self,
        limit: Annotated[int, Field(ge=1, le=50, description="How many.")] = 10,
        include_closed: Annotated[bool, Field(description="After the open ones, those that were closed.")] = False,
    ) -> str:
        """What the memory would like to ask the user, best first. Ask one when it suits the conversation."""
        rows = [(question_json(each), choices_for(each)) for each in self._service().questions(include_closed)[:limit]]
        return _as_data(
            [
                {name: row[name] for name in (*QUESTION_FIELDS, *PROPOSAL_FIELDS) if row[name]}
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
            question = self._service().relay(question_id, answer, _source_of(context))
            return _as_data({"result": AWAITS_APPROVAL, "status": question.status, "decision_id": None, "changed": []})
        answered = self._service().answer(question_id, answer)
        outcome = answered.outcome
        changed = [shift.after for shift in outcome.shifts if shift.after] if outcome else []
        return _as_data(
            {
                "result": answered.summary,
                "status": answered.question.status,
                "decision_id": outcome and outcome.decision_id,
                "changed": [{"id": each.id, "text": each.content, "state": each.state} for each in changed],
            }
        )

    def _service(self) -> QuestionService:
        return QuestionService(PartialStore(self.memory.home))


@dataclass(frozen=True)
class GoalTools:
    memory: Memory

    def goals(self, closed: Annotated[bool, Field(description="Also those achieved or abandoned.")] = False) -> str:
        """List what the user is working towards, the most pressing first: each goal with its quote, deadline, steps
        and latest news. One that is pending_user_approval is only a proposal."""
        standing = read_goals(self.memory.home, utc_now())
        rows = [
            {name: value for name in GOAL_FIELDS if (value := getattr(goal, name)) is not None}
            | {
                "latest": [
                    {"at": event.happened_at, "kind": event.kind, "quote": event.quote}
                    for event in standing.events[goal.goal_id][-EVENTS_SHOWN:]
                ]
            }
            for goal in (standing.goals if closed else standing.open)[:GOALS_SHOWN]
        ]
        return _as_data(rows)

    def add_goal(
        self,
        goal: Annotated[str, Field(description="A lasting aim, as a command: 'Run a marathon'.")],
        deadline: Annotated[str, Field(description="An ISO date, if it has one.")] = "",
        priority: Annotated[int | None, Field(ge=1, le=10, description="10 is the highest.")] = None,
        said_by: Annotated[
            Literal["user", "agent"],
            Field(description="`user` only if the user asked for this goal. `agent` makes it a proposal."),
        ] = "agent",
    ) -> str:
        """Add a goal for the user. By default it waits for their approval, and your own idea always does."""
        service = GoalService(self.memory.home, utc_now())
        proposed = said_by == "agent" or service.home.settings().mcp.require_approval
        goal_id = service.add(goal, priority, deadline, proposed=proposed)
        publish_goals(service.home, service.now)
        waits = f" It waits for `lumen review`, or `lumen goals approve {goal_id[:8]}`." if proposed else ""
        return f"Added as goal {goal_id}.{waits}"


@dataclass(frozen=True)
class ReflectionTools:
    memory: Memory

    def get_state(self, agent_id: AgentId = None) -> str:
        """What the memory is thinking about between conversations, why, and its latest thoughts. Thoughts are not
        facts about the user."""
        from lumen_pipeline.reflection.attention.service import attention_state

        return _as_data(attention_state(self.memory.home, utc_now(), agent_id))

    def list_agents(self) -> str:
        """List the attention profiles that the memory can think with."""
        from lumen_pipeline.reflection.attention.service import list_profiles

        return _as_data(list_profiles(self.memory.home))

    def start_substrate(self, agent_id: AgentId = None) -> str:
        """Switch the scheduled reflection loop on. A profile that is named is used from now on."""
        return start_loop(self.memory.home, agent_id)

    def stop_substrate(self) -> str:
        """Switch the scheduled reflection loop off, until it is started again."""
        return stop_loop(self.memory.home)


def _as_data(value: object) -> str:
    """Return JSON inside the mark. `<` and the mark's name are escaped the JSON way, so the mark changes no value."""
    text = json.dumps(value, default=datetime.isoformat, ensure_ascii=False).replace("<", "\\u003c")
    return marked(re.sub(r"(?i)(?<=lumen)[-_](?=context)", lambda sign: f"\\u{ord(sign[0]):04x}", text))


def _shortened(report: dict[str, object]) -> dict[str, object]:
    """Cut a report's long lists. An agent's window is small, and a first import learns thousands of things."""
    long = {name: rows for name, rows in report.items() if isinstance(rows, list) and len(rows) > LONGEST_LIST}
    kept = {name: rows[:LONGEST_LIST] for name, rows in long.items()}
    return report | kept | {f"{name}_left_out": len(rows) - LONGEST_LIST for name, rows in long.items()}


def _source_of(context: Context) -> str:
    """Return the source id of the calling client, made of the name that it gives."""
    client = context.session.client_params
    name = re.sub(r"[^\w.-]+", "-", client.client_info.name if client else "")[:40].strip("-")
    return f"mcp:{name or 'unknown'}"
