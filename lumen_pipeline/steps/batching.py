"""Months that are worked on together."""

import time
from collections.abc import Callable, Iterator, Sequence

from lumen_pipeline.core.progress import LOG_INTERVAL_SECONDS, note_progress

# Enough to fill a model's batches with texts of like length and to spread the cost of a check, yet little memory.
BATCH_MESSAGES = 4_000


def in_batches(months: Sequence[str], messages_in: Callable[[str], int]) -> Iterator[list[str]]:
    """Says now and then which month is next. A bar would fight with those of the models."""
    noted, size = time.monotonic(), 0
    batch: list[str] = []
    for number, month in enumerate(months, start=1):
        if not batch and time.monotonic() - noted >= LOG_INTERVAL_SECONDS:
            noted = time.monotonic()
            note_progress(f"{month}: month {number} of {len(months)}")
        batch.append(month)
        size += messages_in(month)
        if size >= BATCH_MESSAGES or number == len(months):
            yield batch
            batch, size = [], 0
