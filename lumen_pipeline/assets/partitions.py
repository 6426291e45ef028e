"""Monthly partitions, and the tags that make one run cover a range of them."""

from collections.abc import Collection

import dagster as dg

from lumen_pipeline.core.times import FIRST_MONTH

MONTHS = dg.MonthlyPartitionsDefinition(start_date=FIRST_MONTH, fmt="%Y-%m", end_offset=1)


def range_tags(months: Collection[str]) -> dict[str, str]:
    """The shortest range that holds the months. A run needs some range, so none means the open month."""
    chosen = months or MONTHS.get_partition_keys()[-1:]
    return {"dagster/asset_partition_range_start": min(chosen), "dagster/asset_partition_range_end": max(chosen)}
