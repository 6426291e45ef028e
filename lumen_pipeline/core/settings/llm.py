"""The `[llm]` section."""

from typing import Any, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from lumen_pipeline.core.settings.sections import Section

BackendName = Literal["none", "anthropic", "local", "openai-compatible"]
Route = Literal["extract", "verify", "judge", "label", "write", "ask", "reflect"]
OUTSIDE_RUNS = {"ask", "reflect"}
ROUTES: tuple[Route, ...] = get_args(Route)

LEAST_CONTEXT = 4096
PRICES = {"input_price", "output_price"}
OTHER_SONNET_PRICES = {"input_price": 3.0, "output_price": 15.0}
OPENAI_HOST = "api.openai.com"


class Routes(Section):
    extract: BackendName | None = Field(default=None, description="Who extracts claims.")
    verify: BackendName | None = Field(default=None, description="Who checks claims and the sentences of pages.")
    judge: BackendName | None = Field(default=None, description="Who settles doubtful contradictions.")
    label: BackendName | None = Field(default=None, description="Who labels topics.")
    write: BackendName | None = Field(default=None, description="Who writes the prose of pages.")
    ask: BackendName | None = Field(default=None, description="Who answers single questions.")
    reflect: BackendName | None = Field(default=None, description="Who thinks between conversations.")


class AnthropicSettings(Section):
    model: str = Field(default="claude-sonnet-5-6", min_length=1, description="The model's id.")
    input_price: float = Field(default=2.0, gt=0, description="Dollars for a million input tokens.")
    output_price: float = Field(default=10.0, gt=0, description="Dollars for a million output tokens.")
    effort: Literal["unset", "low", "medium", "high", "xhigh", "max"] = Field(
        default="low", description="How much the model thinks. `unset` for a model that has no such control."
    )
    base_url: str | None = Field(default=None, description="A gateway's address, without /v1.")
    concurrency: int = Field(default=4, ge=1, le=64, description="How many calls are under way at once.")
    batch_from: int = Field(default=20, ge=0, description="A task of this many calls goes in a batch. 0: never.")
    batch_wait_minutes: float = Field(default=60, ge=0, description="How long a run waits for its batches.")

    @model_validator(mode="before")
    @classmethod
    def _price_other_sonnets(cls, given: Any) -> Any:
        """Fill in the prices of a Sonnet outside the 5 series, for which the defaults would let a run pass its cap."""
        model = str(given.get("model")) if isinstance(given, dict) else ""
        return OTHER_SONNET_PRICES | given if "sonnet" in model and "sonnet-5" not in model else given

    @model_validator(mode="after")
    def _priced(self) -> Self:
        if "sonnet" not in self.model and not self.model_fields_set >= PRICES:
            raise ValueError("the default prices are Sonnet's: set input_price and output_price for this model")
        return self


class LocalSettings(Section):
    model: str = Field(
        default="unsloth/Qwen3-4B-Instruct-2507-GGUF/Qwen3-4B-Instruct-2507-Q4_K_M.gguf",
        min_length=1,
        description="A GGUF file: a path, or OWNER/REPOSITORY/FILE on the Hugging Face hub.",
    )
    context_tokens: int = Field(default=8192, ge=LEAST_CONTEXT, description="The size of the context.")
    gpu_layers: int = Field(default=-1, ge=-1, description="How many layers go to the GPU, if there is one. -1: all.")


class ServerSettings(Section):
    base_url: str = Field(default="http://127.0.0.1:11434/v1", description="The server's address, with /v1.")
    model: str | None = Field(default=None, description="The model's name on that server.")
    api_key_env: str | None = Field(default=None, description="The environment variable that holds the key.")
    input_price: float | None = Field(default=None, ge=0, description="Dollars for a million input tokens.")
    output_price: float | None = Field(default=None, ge=0, description="Dollars for a million output tokens.")
    context_tokens: int = Field(default=4096, ge=LEAST_CONTEXT, description="The context that the server gives a call.")
    effort: str | None = Field(default=None, description="Sent as `reasoning_effort`, for a model that thinks.")
    timeout_seconds: int = Field(default=1800, ge=1, description="How long one call may take.")
    concurrency: int = Field(default=1, ge=1, le=64, description="How many calls are under way at once.")

    @field_validator("base_url")
    @classmethod
    def _is_address(cls, url: str) -> str:
        if urlsplit(url).scheme not in ("http", "https") or not urlsplit(url).hostname:
            raise ValueError("not an address such as http://127.0.0.1:8080/v1")
        return url

    @property
    def key_variable(self) -> str | None:
        """OpenAI's key is never offered to another server unasked."""
        return self.api_key_env or ("OPENAI_API_KEY" if urlsplit(self.base_url).hostname == OPENAI_HOST else None)

    @model_validator(mode="after")
    def _priced(self) -> Self:
        if self.key_variable and not self.model_fields_set >= PRICES:
            raise ValueError("a server that takes a key needs input_price and output_price, for the cap; 0 if free")
        return self


class LlmSettings(Section):
    backend: BackendName = Field(default="none", description="The back end of every task that names no other.")
    max_cost: float = Field(
        default=5.0, ge=0, allow_inf_nan=False, description="The most that one run may spend, in dollars."
    )
    max_calls: int | None = Field(default=None, ge=0, description="The most calls that one run may make.")
    tasks: Routes = Routes()
    anthropic: AnthropicSettings = AnthropicSettings()
    local: LocalSettings = LocalSettings()
    openai_compatible: ServerSettings = ServerSettings()

    @property
    def is_chosen(self) -> bool:
        """Whether a back end is named for the pipeline, if only `none`."""
        return "backend" in self.model_fields_set or bool(self.tasks.model_fields_set - OUTSIDE_RUNS)

    def backend_for(self, route: Route) -> BackendName:
        chosen: BackendName | None = getattr(self.tasks, route)
        return chosen or self.backend

    def overridden(self, backend: BackendName | None, max_cost: float | None) -> Self:
        """As the command line has it. A back end that is named there is the only one used."""
        changes: dict[str, object] = {} if max_cost is None else {"max_cost": max_cost}
        if backend:
            switched_off = {route: chosen for route, chosen in self.tasks if chosen == "none"}
            changes |= {"backend": backend, "tasks": Routes(**switched_off)}
        return self.model_copy(update=changes)
