"""The `[search]` section."""

from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from lumen_pipeline.core.settings.sections import Section

VARIABLE = r"^(?:[A-Z_][A-Z0-9_]*)?$"  # capitals, so that a key pasted here is refused and never repeated in a message


class ProviderSettings(Section):
    enabled: bool = Field(default=False, description="Whether queries may be sent to it.")
    base_url: str = Field(default="", description="The server's address.")

    @field_validator("base_url")
    @classmethod
    def _is_address(cls, url: str) -> str:
        try:
            parts = urlsplit(url)
            is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.query
        except ValueError:  # its message quotes the address, which may hold a password
            is_address = False
        if not is_address:
            raise ValueError("not an address such as http://127.0.0.1:8888")
        return url.rstrip("/")

    @model_validator(mode="after")
    def _has_address(self) -> Self:
        if self.enabled and not self.base_url:
            raise ValueError("it is enabled, so it needs a base_url")
        return self


class TavilySettings(ProviderSettings):
    base_url: str = Field(default="https://api.tavily.com", description="The server's address.")
    api_key_env: str = Field(
        default="TAVILY_API_KEY", pattern=VARIABLE, description="The environment variable that holds the key."
    )


class FirecrawlSettings(ProviderSettings):
    base_url: str = Field(default="https://api.firecrawl.dev", description="The server's address, without /v2.")
    api_key_env: str = Field(
        default="FIRECRAWL_API_KEY",
        pattern=VARIABLE,
        description="The environment variable that holds the key. Empty for a server of your own that takes none.",
    )
    pages: int = Field(default=2, ge=0, le=5, description="How many results of a search it reads in full.")


class SearchSettings(Section):
    searxng: ProviderSettings = ProviderSettings()
    tavily: TavilySettings = TavilySettings()
    firecrawl: FirecrawlSettings = FirecrawlSettings()
    timeout_seconds: float = Field(default=20, gt=0, le=300, description="How long one request may take.")
    unattended: bool = Field(default=False, description="Whether reflection may search when nobody asked it to.")
    private_words: tuple[str, ...] = Field(default=(), description="A question with one of these is never sent.")

    @property
    def is_on(self) -> bool:
        return self.searxng.enabled or self.tavily.enabled or self.firecrawl.enabled
