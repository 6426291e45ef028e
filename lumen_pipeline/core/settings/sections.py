"""The base class of all settings, and the small sections of `lumen.toml`."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, field_validator

Share = Annotated[float, Field(ge=0, le=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class TopicSettings(Section):
    tag_similarity: Share = Field(default=0.4, description="How close a new summary must be to a topic to join it.")
    centroid_weight: Share = Field(default=0.15, description="How far each tagged summary moves its topic's centroid.")
    merge_similarity: Share = Field(default=0.82, description="Topics whose centroids are this close become one.")
    discovery_batch: int = Field(
        default=15, ge=1, description="How many new summaries that fit no topic make tagging give way to discovery."
    )


class McpSettings(Section):
    require_approval: bool = Field(
        default=True, description="Whether what an agent relays waits for the user's approval in `lumen review`."
    )


class WorkerSettings(Section):
    broker: str | None = Field(
        default=None, description="The Redis server that hands months to workers, as redis://HOST:PORT/DATABASE."
    )

    @field_validator("broker")
    @classmethod
    def _is_redis(cls, address: str | None) -> str | None:
        if address is not None and not address.startswith(("redis://", "rediss://")):
            raise ValueError("not an address such as redis://127.0.0.1:6379/0")
        return address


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
