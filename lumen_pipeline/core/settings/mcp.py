"""The `[mcp]` section."""

from pydantic import Field

from lumen_pipeline.core.settings.section import Section


class McpSettings(Section):
    require_approval: bool = Field(
        default=True, description="Whether what an agent relays waits for the user's approval in `lumen review`."
    )
