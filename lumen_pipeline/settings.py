"""What `lumen.toml` may hold."""

from typing import Annotated
from zoneinfo import available_timezones

from pydantic import BaseModel, ConfigDict, Field, field_validator

Share = Annotated[float, Field(ge=0, le=1)]

DEFAULT_USER = "The user"


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class SourceEntry(Section):
    path: str = Field(description="An absolute path, or one relative to the home.")


class ModelSettings(Section):
    embedding: str = Field(
        default="sentence-transformers/all-MiniLM-L6-v2",
        description="A sentence-transformers model: a hub name or a folder.",
    )


class TopicSettings(Section):
    tag_similarity: Share = Field(default=0.4, description="How close a new summary must be to a topic to join it.")
    centroid_weight: Share = Field(default=0.15, description="How far each tagged summary moves its topic's centroid.")
    merge_similarity: Share = Field(default=0.82, description="Topics whose centroids are this close become one.")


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
        default=None, description="The IANA zone of the schedules. The machine's own when unset."
    )
    sources: tuple[SourceEntry, ...] = Field(default=(), description="The registered sources.")
    models: ModelSettings = ModelSettings()
    topics: TopicSettings = TopicSettings()
    claims: ClaimSettings = ClaimSettings()
    pages: PageSettings = PageSettings()

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, zone: str | None) -> str | None:
        if zone is not None and zone not in available_timezones():
            raise ValueError("not an IANA time zone such as Europe/Oslo")
        return zone
