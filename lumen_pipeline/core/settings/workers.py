"""The `[workers]` section."""

from pydantic import Field, field_validator

from lumen_pipeline.core.settings.section import Section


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
