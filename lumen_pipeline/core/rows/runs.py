"""The audit of runs, and of what LLMs were asked to do at what cost. Never a prompt or a reply."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

Outcome = Literal["running", "succeeded", "failed"]

COMMAND_LINE = "command line"  # the trigger of a run that a command started


@dataclass(frozen=True, slots=True)
class Run:
    """One run of the pipeline. It holds ids, times and counts, never the user's text."""

    run_id: Annotated[str, "Dagster's id for the run."]
    trigger: Annotated[str, "What started it: the command line, a schedule or the UI."]
    started_at: Annotated[datetime, "When it began, in UTC."]
    ended_at: Annotated[datetime | None, "When it ended, in UTC."] = None
    outcome: Annotated[Outcome, "succeeded, failed, or running: under way, or killed before it could report."] = (
        "running"
    )
    error: Annotated[str | None, "The step or check that failed."] = None
    messages: Annotated[int | None, "The messages in the store that it published."] = None
    topics: Annotated[int | None, "The topics in the store that it published."] = None
    claims: Annotated[int | None, "The claims in the store that it published."] = None
    beliefs: Annotated[int | None, "The beliefs in the store that it published."] = None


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
