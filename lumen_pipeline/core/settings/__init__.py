"""What `lumen.toml` may hold."""

from pydantic import Field, field_validator

from lumen_pipeline.core.settings.llm import LlmSettings
from lumen_pipeline.core.settings.reflection import ReflectionSettings
from lumen_pipeline.core.settings.search import SearchSettings
from lumen_pipeline.core.settings.sections import (
    ClaimSettings,
    McpSettings,
    ModelSettings,
    PageSettings,
    Section,
    SourceEntry,
    TopicSettings,
    WorkerSettings,
)
from lumen_pipeline.core.times import zone_named

DEFAULT_USER = "The user"


class Settings(Section):
    user: str = Field(
        default=DEFAULT_USER, min_length=1, description="The name for a speaker whom the source leaves unnamed."
    )
    timezone: str | None = Field(
        default=None, description="The IANA zone of the user's days and the schedules. The machine's when unset."
    )
    sources: tuple[SourceEntry, ...] = Field(default=(), description="The registered sources.")
    read_automated_sessions: bool = Field(
        default=False, description="Whether to read the agents' sessions that a program drove, as the user's words."
    )
    models: ModelSettings = ModelSettings()
    topics: TopicSettings = TopicSettings()
    claims: ClaimSettings = ClaimSettings()
    pages: PageSettings = PageSettings()
    llm: LlmSettings = LlmSettings()
    mcp: McpSettings = McpSettings()
    reflection: ReflectionSettings = ReflectionSettings()
    search: SearchSettings = SearchSettings()
    workers: WorkerSettings = WorkerSettings()

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, zone: str | None) -> str | None:
        if zone is not None and not zone_named(zone):
            raise ValueError("not an IANA time zone such as Europe/Oslo")
        return zone
