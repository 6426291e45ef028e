"""What `lumen.toml` may hold."""

from pydantic import Field, field_validator

from lumen_pipeline.core.settings.llm import LlmSettings
from lumen_pipeline.core.settings.mcp import McpSettings
from lumen_pipeline.core.settings.reflection import ReflectionSettings
from lumen_pipeline.core.settings.search import SearchSettings
from lumen_pipeline.core.settings.section import Section
from lumen_pipeline.core.settings.topics import TopicSettings as TopicSettings
from lumen_pipeline.core.settings.workers import WorkerSettings
from lumen_pipeline.core.times import zone_named

DEFAULT_USER = "The user"


class SourceEntry(Section):
    path: str = Field(description="An absolute path, or one relative to the home.")


class ModelSettings(Section):
    embedding: str = Field(
        default="sentence-transformers/all-MiniLM-L6-v2",
        description="A sentence-transformers model (a hub name or a folder), a GGUF file, or SERVER_URL#MODEL.",
    )


class ClaimSettings(Section):
    neighbours: int = Field(default=6, ge=1, description="How many earlier claims each claim is compared with.")


class PageSettings(Section):
    folder: str = Field(
        default="syntheses", description="Where pages go: an absolute path, or one relative to the home."
    )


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
