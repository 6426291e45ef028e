"""Run the suites with Great Expectations on pandas."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import Any

import great_expectations as gx
import great_expectations.expectations as expect
import numpy as np
import pandas as pd
import pyarrow as pa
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
    SUITES,
    UNIQUE,
    Check,
    Finding,
    Problem,
    checks_for,
)
from lumen_pipeline.store.parquet import to_arrow

Rows = Mapping[type, Sequence[Any]]
Rule = tuple[Check, str, Expectation]


def validate(tables: Rows, related: Rows, only: Sequence[Check] | None = None) -> list[Finding]:
    """One finding for each check of the tables. References may point into `tables` or `related`."""
    problems: dict[Check, list[Problem]] = {check: [] for check in only or checks_for(*tables)}
    for row_type, rows in tables.items():
        if not rows:
            continue
        # Arrow refuses a value of the wrong type, so the frame's types need no expectation.
        table = to_arrow(row_type, rows)
        frame = table.to_pandas()
        every = chain(_presence_rules(row_type, table), _rules(row_type, frame, {**related, **tables}))
        rules = [rule for rule in every if rule[0] in problems]
        for check, problem in _broken(row_type, frame, rules):
            problems[check].append(problem)
    return [Finding(check, tuple(found)) for check, found in problems.items()]


def _presence_rules(row_type: type, table: pa.Table) -> Iterator[Rule]:
    """Each expectation costs 15 ms, so none is made where Arrow has counted no null. It does not count NaN."""
    for column in columns_of(row_type):
        if not column.nullable and (table[column.name].null_count or column.scalar is float):
            yield SCHEMA, f"{column.name} is missing", expect.ExpectColumnValuesToNotBeNull(column=column.name)


def _rules(row_type: type, frame: pd.DataFrame, related: Rows) -> Iterator[Rule]:
    """Yield the table's expectations, adding to `frame` the derived columns that they test."""
    suite = SUITES[row_type]
    columns = {column.name: column for column in columns_of(row_type)}
    for name, column in columns.items():
        if column.choices:
            known = list(column.choices)
            yield SCHEMA, f"{name} is unknown", expect.ExpectColumnValuesToBeInSet(column=name, value_set=known)

    frame["row id"] = [
        "/".join(map(str, key)) for key in zip(*(frame[name].tolist() for name in suite.key), strict=True)
    ]
    for name in ("row id", *suite.unique):
        yield UNIQUE, f"{name} repeats", expect.ExpectColumnValuesToBeUnique(column=name)

    for name, (low, high) in suite.ranges.items():
        measured = name
        if columns[name].repeated:
            measured = f"length of {name}"
            # Range expectations pass over NaN, which they take for null.
            frame[measured] = pd.Series([np.linalg.norm(vector) for vector in frame[name]]).fillna(0.0)
        between = expect.ExpectColumnValuesToBeBetween(column=measured, min_value=low, max_value=high)
        yield RANGES, f"{measured} is out of range", between

    for name, (target, target_column) in suite.references.items():
        # Given 100,000 ids as its value set, an expectation takes 15 s; a set takes milliseconds.
        ids = {getattr(row, target_column) for row in related[target]}
        frame[f"{name} exists"] = frame[name].isna() | np.array([each in ids for each in frame[name].tolist()])
        exists = expect.ExpectColumnValuesToBeInSet(column=f"{name} exists", value_set=[True])
        yield REFERENCES, f"{name} points at nothing", exists

    if suite.quotes:
        texts = {message.message_key: message.text for message in related[Message]}
        spans = zip(*(frame[name].tolist() for name in ("message_key", "quote_start", "quote_end")), strict=True)
        frame["words at offsets"] = [texts.get(key, "")[start:end] for key, start, end in spans]
        found = expect.ExpectColumnPairValuesToBeEqual(column_A="quote", column_B="words at offsets")
        yield QUOTES, "quote is not in its message", found
        yield QUOTES, "quote is empty", expect.ExpectColumnValueLengthsToBeBetween(column="quote", min_value=1)


def _broken(row_type: type, frame: pd.DataFrame, rules: Sequence[Rule]) -> Iterator[tuple[Check, Problem]]:
    if not rules:
        return
    for number, (_, _, expectation) in enumerate(rules):
        expectation.meta = {"rule": number}  # results come back in another order
    batch = _whole_frame().get_batch({"dataframe": frame})
    suite = gx.ExpectationSuite(row_type.__name__, [expectation for _, _, expectation in rules])
    for result in batch.validate(suite, result_format="SUMMARY").results:
        if not result.success and result.expectation_config:
            check, rule, _ = rules[result.expectation_config.meta["rule"]]
            # A result also holds the offending values, which may be the user's words. Only positions are read.
            ids = tuple(frame["row id"].iloc[result.result.get("partial_unexpected_index_list", [])])
            yield check, Problem(f"{row_type.__name__}.{rule}", result.result.get("unexpected_count", 0), ids)


@cache
def _whole_frame() -> BatchDefinition[Any]:
    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(),
        analytics_enabled=False,
        progress_bars=ProgressBarsConfig(globally=False),
    )
    context = gx.get_context(project_config=config, mode="ephemeral")
    return (
        context.data_sources.add_pandas("lumen").add_dataframe_asset("rows").add_batch_definition_whole_dataframe("all")
    )
