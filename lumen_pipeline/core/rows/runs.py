"""The audit of runs."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

Outcome = Literal["running", "succeeded", "failed"]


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
