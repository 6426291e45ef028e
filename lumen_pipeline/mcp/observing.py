"""The tool that saves observations. Its docstring is what an agent is told about it."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal

from mcp.server.mcpserver import Context
from pydantic import Field

from lumen_pipeline.core.rows.evidence import Role
from lumen_pipeline.core.times import utc_now
from lumen_pipeline.errors import LumenError
from lumen_pipeline.query import Memory
from lumen_pipeline.sources.messages import sanitise
from lumen_pipeline.sources.observations import RelayedStatement, agent_observation, save_observation, save_relayed

# An agent's note weighs as an upstream summary does: less than the user's own words.
ROLES: dict[str, Role] = {"user": "user", "agent": "summary"}
WAITS = "It waits for the user's approval in `lumen review`."


@dataclass(frozen=True)
class Observing:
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
        role, now, source = ROLES[said_by], utc_now(), source_of(context)
        text = sanitise(content, role)
        if not text:
            raise LumenError("nothing was saved: the content is empty, or is Lumen's own output")
        if said_by == "agent" and self._repeats_a_belief(text):
            return "Not saved: the memory already holds this, and an agent's repeating it is no evidence."
        observation = agent_observation(source, role, text, now)
        if self.memory.home.settings().mcp.require_approval:
            save_relayed(self.memory.home, RelayedStatement(source, role, text, now))
            return f"Saved as message {observation.message_id}. {WAITS}"
        save_observation(self.memory.home, observation)
        return f"Saved as message {observation.message_id}. The next run learns from it."

    def _repeats_a_belief(self, text: str) -> bool:
        """The statement alone, or with the details that the tools print after it."""
        statement = re.sub(r"^- |[. ]*(?:\([^()]*\))?[. ]*$", "", text)
        query = "FROM beliefs WHERE lower(rtrim(statement, '.')) = lower(?) LIMIT 1"
        return self.memory.home.database.is_file() and bool(self.memory.sql(query, [statement]))


def source_of(context: Context) -> str:
    """The source id of the calling client, from the name that it gives."""
    client = context.session.client_params
    name = re.sub(r"[^\w.-]+", "-", client.client_info.name if client else "")[:40].strip("-")
    return f"mcp:{name or 'unknown'}"
