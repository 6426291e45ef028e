"""The tools of the reflection loop. Their docstrings are what an agent is told about them."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from lumen_pipeline.core.times import utc_now
from lumen_pipeline.mcp.reading import as_data
from lumen_pipeline.query import Memory
from lumen_pipeline.reflection.state import start_loop, stop_loop

AgentId = Annotated[str | None, Field(description="An attention profile from `list_agents`. Default: the one in use.")]


@dataclass(frozen=True)
class Minding:
    memory: Memory

    def get_state(self, agent_id: AgentId = None) -> str:
        """What the memory is thinking about between conversations, why, and its latest thoughts. Thoughts are not
        facts about the user."""
        from lumen_pipeline.reflection.attention.service import attention_state

        return as_data(attention_state(self.memory.home, utc_now(), agent_id))

    def list_agents(self) -> str:
        """List the attention profiles that the memory can think with."""
        from lumen_pipeline.reflection.attention.service import list_profiles

        return as_data(list_profiles(self.memory.home))

    def start_substrate(self, agent_id: AgentId = None) -> str:
        """Switch the scheduled reflection loop on. A profile that is named is used from now on."""
        return start_loop(self.memory.home, agent_id)

    def stop_substrate(self) -> str:
        """Switch the scheduled reflection loop off, until it is started again."""
        return stop_loop(self.memory.home)
