"""Run the suites with Great Expectations on pandas."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import great_expectations as gx
import great_expectations.expectations as expect
import numpy as np
import pandas as pd
from great_expectations.core.batch_definition import BatchDefinition
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.expectations.expectation import Expectation

from lumen_pipeline.core.rows.columns import columns_of
from lumen_pipeline.core.rows.evidence import Message
from lumen_pipeline.store.expectations import (
    QUOTES,
    RANGES,
    REFERENCES,
    SCHEMA,
    UNIQUE,
    Check,
    CheckResult,
    Problem,
    Related,
    Suite,
    checks_of,
)
from lumen_pipeline.store.parquet import to_arrow

Rule = tuple[Check, str, Expectation]


def validate(
    tables: Mapping[Suite, Sequence[Any]], related: Related, only: Sequence[Check] | None = None
) -> list[CheckResult]:
    """Return one result for each check of the suites. References may point into `tables` or `related`."""
    problems: dict[Check, list[Problem]] = {check: [] for check in only or checks_of(*tables)}
    known = {**related, **{suite.row_type: rows for suite, rows in tables.items()}}
    for suite, rows in tables.items():
        if rows:
            # Arrow refuses a value of the wrong type, so the frame's types need no expectation.
            frame = to_arrow(suite.row_type, rows).to_pandas()
            rules = [*_column_rules(suite, frame), *_joined_rules(suite, frame, known)]
            for check, problem in _broken(suite, frame, [rule for rule in rules if rule[0] in problems]):
                problems[check].append(problem)
    return [CheckResult(check, tuple(found)) for check, found in problems.items()]


def _column_rules(suite: Suite, frame: pd.DataFrame) -> Iterator[Rule]:
    """Yield the expectations that the table alone decides."""
    for column in columns_of(suite.row_type):
        name = column.name
        # An expectation costs 15 ms, and most columns are required. One without a null cannot fail this.
        if not column.nullable and frame[name].hasnans:
            yield SCHEMA, f"{name} is missing", expect.ExpectColumnValuesToNotBeNull(column=name)
        if column.choices:
            known = list(column.choices)
            yield SCHEMA, f"{name} is unknown", expect.ExpectColumnValuesToBeInSet(column=name, value_set=known)
        if name in suite.ranges:
            low, high = suite.ranges[name]
            if column.repeated:
                # Range expectations pass over NaN, which they take for null.
                lengths = pd.Series([np.linalg.norm(vector) for vector in frame[name]]).fillna(0.0)
                frame[name := f"length of {name}"] = lengths
            between = expect.ExpectColumnValuesToBeBetween(column=name, min_value=low, max_value=high)
            yield RANGES, f"{name} is out of range", between

    frame["row id"] = [
        "/".join(map(str, key)) for key in zip(*(frame[name].tolist() for name in suite.key), strict=True)
    ]
    for name in ("row id", *suite.unique):
        yield UNIQUE, f"{name} repeats", expect.ExpectColumnValuesToBeUnique(column=name)


def _joined_rules(suite: Suite, frame: pd.DataFrame, related: Related) -> Iterator[Rule]:
    """Left-join the rows that the table points at, and yield the expectations that compare the two sides.

    A list of the known ids would say the same, but Great Expectations takes nine seconds to read 60,000 of them.
    """
    for name, (target, key) in suite.references.items():
        ids = {value: value for row in related[target] if (value := getattr(row, key))}
        joined = f"{target.__name__}.{key} by {name}"
        frame[joined] = pd.Series([ids.get(each) for each in frame[name].tolist()], dtype=frame[name].dtype)
        same = expect.ExpectColumnPairValuesToBeEqual(column_A=name, column_B=joined)
        yield REFERENCES, f"{name} points at nothing", same

    if suite.quotes:
        texts = {message.message_key: message.text for message in related[Message]}
        spans = zip(*(frame[name].tolist() for name in ("message_key", "quote_start", "quote_end")), strict=True)
        frame["words at offsets"] = [texts.get(key, "")[start:end] for key, start, end in spans]
        found = expect.ExpectColumnPairValuesToBeEqual(column_A="quote", column_B="words at offsets")
        yield QUOTES, "quote is not in its message", found
        yield QUOTES, "quote is empty", expect.ExpectColumnValueLengthsToBeBetween(column="quote", min_value=1)


def _broken(suite: Suite, frame: pd.DataFrame, rules: Sequence[Rule]) -> Iterator[tuple[Check, Problem]]:
    if not rules:
        return
    name = suite.row_type.__name__
    for number, (_, _, expectation) in enumerate(rules):
        expectation.meta = {"rule": number}  # results come back in another order
    batch = _batch_definition().get_batch({"dataframe": frame})
    expectations = gx.ExpectationSuite(name, [expectation for _, _, expectation in rules])
    for result in batch.validate(expectations, result_format="SUMMARY").results:
        if not result.success and result.expectation_config:
            check, rule, _ = rules[result.expectation_config.meta["rule"]]
            # A result also holds the offending values, which may be the user's words. Only positions are read.
            ids = tuple(frame["row id"].iloc[result.result.get("partial_unexpected_index_list", [])])
            yield check, Problem(f"{name}.{rule}", result.result.get("unexpected_count", 0), ids)


@cache
def _batch_definition() -> BatchDefinition[Any]:
    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(),
        analytics_enabled=False,
        progress_bars=ProgressBarsConfig(globally=False),
    )
    context = gx.get_context(project_config=config, mode="ephemeral")
    return (
        context.data_sources.add_pandas("lumen").add_dataframe_asset("rows").add_batch_definition_whole_dataframe("all")
    )
