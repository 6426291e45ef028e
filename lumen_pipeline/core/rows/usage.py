"""What LLMs were asked to do, and at what cost. Never a prompt or a reply."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

CallOutcome = Literal[
    "answered",
    "submitted",
    "truncated",
    "too_long",
    "refused",
    "malformed",
    "rejected",
    "busy",
    "error",
    "timeout",
    "unprocessed",
]


@dataclass(frozen=True, slots=True)
class Usage:
    """One call to an LLM."""

    call_id: Annotated[str, "Unique. In a batch it is the request's custom_id."]
    run_id: Annotated[str | None, "The run that made it. Null for a call outside a run."]
    called_at: Annotated[datetime, "When it was answered or, if it is still in a batch, submitted. In UTC."]
    task: Annotated[str, "What was asked."]
    backend: Annotated[str, "anthropic, local or openai-compatible."]
    model: Annotated[str, "The model."]
    batched: Annotated[bool, "True when it went in a batch, at half the price."]
    outcome: Annotated[CallOutcome, "answered, submitted (in a batch that is not collected yet), or what went wrong."]
    items: Annotated[int, "How many messages, claims, pairs, topics or pages it asked about."]
    items_answered: Annotated[int, "How many of them got a valid answer."]
    input_tokens: Annotated[int, "All input tokens, cached or not. An estimate while it is submitted."]
    cache_read_tokens: Annotated[int, "The input tokens that were read from the provider's prompt cache."]
    cache_write_tokens: Annotated[int, "The input tokens that were written to it."]
    output_tokens: Annotated[int, "The output tokens, thinking included."]
    cost: Annotated[float, "In dollars, at the prices in the settings."]


@dataclass(frozen=True, slots=True)
class LlmFailure:
    """Something that an LLM has failed to answer, even when asked alone. Each run asks again."""

    item_key: Annotated[str, "A hash of the question, the model and the prompt."]
    run_id: Annotated[str | None, "The last run in which it failed."]
    failed_at: Annotated[datetime, "When it last failed, in UTC."]
    task: Annotated[str, "What was asked."]
    model: Annotated[str, "The model."]
    cause: Annotated[CallOutcome, "What went wrong, as in llm_usage.outcome."]
    message_keys: Annotated[tuple[str, ...], "The messages that the question was made from."]
