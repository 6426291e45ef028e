"""What every back end offers, and what it charges."""

from dataclasses import dataclass
from pathlib import PurePath
from typing import Protocol

from lumen_pipeline.core.rows.runs import CallOutcome
from lumen_pipeline.core.settings.llm import BackendName, LlmSettings
from lumen_pipeline.errors import LumenError
from lumen_pipeline.models.llm.calls import MIN_THINKING_TOKENS, THINKING_TOKENS, Call

CLAUDE_CONTEXT_TOKENS = 200_000
CACHE_WRITE_RATE, CACHE_READ_RATE, BATCH_RATE = 1.25, 0.1, 0.5
INPUT_MARGIN = 1.5  # covers a cache write, and a tokeniser that splits more finely than estimated


@dataclass(frozen=True, slots=True)
class Reply:
    outcome: CallOutcome
    text: str = ""
    input_tokens: int = 0
    """Including those read from or written to the prompt cache."""
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    detail: str = ""
    """A status and an error code. Never the server's message, which may quote the request."""


class BackendStopped(Exception):
    """The back end will do no more in this run, and nothing is wrong with the settings."""


class BatchesRefused(Exception):
    """The server takes no Message Batch, as many gateways do not. Nothing was submitted."""


class Backend(Protocol):
    def complete(self, call: Call) -> Reply:
        """Make one call. A failure is the reply's outcome, unless it raises `BackendStopped` or `LumenError`."""


@dataclass(frozen=True, slots=True)
class BackendInfo:
    """A back end's model, limits and prices, which are known without loading it."""

    backend: BackendName
    model: str
    context_tokens: int
    concurrency: int = 1
    input_price: float = 0.0
    output_price: float = 0.0
    batch_from: int = 0
    effort: str | None = None

    @property
    def thinking_tokens(self) -> int:
        """The tokens that each reply may spend on thinking."""
        return THINKING_TOKENS.get(self.effort or "", MIN_THINKING_TOKENS)

    @property
    def name(self) -> str:
        """The model's name, without the folders of a local file."""
        return PurePath(self.model).name if self.backend == "local" else self.model

    def cost(self, reply: Reply, batched: bool = False) -> float:
        rebate = reply.cache_read_tokens * (1 - CACHE_READ_RATE) - reply.cache_write_tokens * (CACHE_WRITE_RATE - 1)
        return self.price(reply.input_tokens - rebate, reply.output_tokens, batched)

    def worst_cost(self, call: Call, batched: bool = False) -> float:
        return self.price(INPUT_MARGIN * call.input_tokens, call.max_tokens, batched)

    def price(self, input_tokens: float, output_tokens: float, batched: bool = False) -> float:
        dollars = (input_tokens * self.input_price + output_tokens * self.output_price) / 1e6
        return dollars * (BATCH_RATE if batched else 1)

    def is_batched(self, calls: int) -> bool:
        return 0 < self.batch_from <= calls


def backend_info(name: BackendName, settings: LlmSettings) -> BackendInfo:
    if name == "anthropic":
        claude = settings.anthropic
        prices = (claude.input_price, claude.output_price)
        effort = "high" if claude.effort == "unset" else claude.effort  # the API's default, for a model that thinks
        return BackendInfo(
            name, claude.model, CLAUDE_CONTEXT_TOKENS, claude.concurrency, *prices, claude.batch_from, effort
        )
    if name == "local":
        return BackendInfo(name, settings.local.model, settings.local.context_tokens)
    server = settings.openai_compatible
    if not server.model:
        raise LumenError("name the server's model in lumen.toml: `model` under [llm.openai_compatible]")
    prices = (server.input_price or 0.0, server.output_price or 0.0)
    return BackendInfo(name, server.model, server.context_tokens, server.concurrency, *prices, effort=server.effort)
