"""Run the suites with Great Expectations on pandas."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from operator import attrgetter
from typing import Any

import great_expectations as gx
import great_expectations.expectations as expect
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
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

ROW_ID = "row id"
NO_ROW = -1

Rule = tuple[Check, str, Expectation]
Rules = Iterator[tuple[str, Expectation]]


def validate(
    tables: Mapping[Suite, Sequence[Any]], related: Related, only: Sequence[Check] | None = None
) -> list[CheckResult]:
    """Return one result for each check of the suites. References may point into `tables` or `related`."""
    problems: dict[Check, list[Problem]] = {check: [] for check in only or checks_of(*tables)}
    known = {**related, **{suite.row_type: rows for suite, rows in tables.items()}}
    for suite, rows in tables.items():
        frame = pd.DataFrame(index=range(len(rows)))
        checks = [check for check in suite.checks if rows and check in problems]
        rules = [(check, *rule) for check in checks for rule in RULES[check](suite, rows, known, frame)]
        for check, rule, count, positions in _broken(frame, rules) if rules else ():
            ids = tuple("/".join(str(getattr(rows[at], name)) for name in suite.key) for at in positions)
            problems[check].append(Problem(f"{suite.row_type.__name__}.{rule}", count, ids))
    return [CheckResult(check, tuple(found)) for check, found in problems.items()]


# Each of these adds to the frame the columns that its expectations read. Great Expectations hashes the whole frame,
# twice, so it is given no other column, and numbers in place of ids.


def _schema_rules(suite: Suite, rows: Sequence[Any], _: Related, frame: pd.DataFrame) -> Rules:
    table = to_arrow(suite.row_type, rows)  # Arrow refuses a value of the wrong type, so types need no expectation
    for column in columns_of(suite.row_type):
        name, cells = column.name, table[column.name]
        if column.choices:
            frame[name] = cells.dictionary_encode().to_pandas()
            yield f"{name} is unknown", expect.ExpectColumnValuesToBeInSet(column=name, value_set=list(column.choices))
        # An expectation costs 10 ms, and most columns are required. One without a null cannot fail this.
        if not column.nullable and pc.any(cells.is_null(nan_is_null=True)).as_py():
            frame[name] = cells.to_pandas()
            yield f"{name} is missing", expect.ExpectColumnValuesToNotBeNull(column=name)


def _unique_rules(suite: Suite, rows: Sequence[Any], _: Related, frame: pd.DataFrame) -> Rules:
    for name, key in {ROW_ID: suite.key, **{name: (name,) for name in suite.unique}}.items():
        values = list(map(attrgetter(*key), rows))
        last_with = dict(zip(values, range(len(rows)), strict=True))
        frame[numbered := f"number of {name}"] = np.fromiter(map(last_with.__getitem__, values), np.int64)
        yield f"{name} repeats", expect.ExpectColumnValuesToBeUnique(column=numbered)


def _range_rules(suite: Suite, rows: Sequence[Any], _: Related, frame: pd.DataFrame) -> Rules:
    table = to_arrow(suite.row_type, rows, suite.ranges)
    for name, (low, high) in suite.ranges.items():
        cells = table[name].to_pandas()
        if pa.types.is_list(table[name].type):
            # Range expectations pass over NaN, which they take for null.
            name, cells = f"length of {name}", pd.Series(map(np.linalg.norm, cells)).fillna(0.0)
        frame[name] = cells
        yield (
            f"{name} is out of range",
            expect.ExpectColumnValuesToBeBetween(column=name, min_value=low, max_value=high),
        )


def _reference_rules(suite: Suite, rows: Sequence[Any], related: Related, frame: pd.DataFrame) -> Rules:
    """Left-join the rows that the table points at, and expect each value but null to have found one.

    A list of the known ids would say the same, but Great Expectations takes nine seconds to read 60,000 of them.
    """
    for name, (target, key) in suite.references.items():
        ids, values = to_arrow(target, related[target], [key])[key], to_arrow(suite.row_type, rows, [name])[name]
        found = pc.index_in(values, ids.filter(pc.not_equal(ids, ""))).fill_null(NO_ROW)
        frame[joined := f"row by {name}"] = pc.if_else(values.is_valid(), found, None).to_pandas()
        yield f"{name} points at nothing", expect.ExpectColumnValuesToBeBetween(column=joined, min_value=NO_ROW + 1)


def _quote_rules(_: Suite, rows: Sequence[Any], related: Related, frame: pd.DataFrame) -> Rules:
    texts = {message.message_key: message.text for message in related[Message]}
    frame["quote"] = [row.quote for row in rows]
    frame["words at offsets"] = [texts.get(row.message_key, "")[row.quote_start : row.quote_end] for row in rows]
    found = expect.ExpectColumnPairValuesToBeEqual(column_A="quote", column_B="words at offsets")
    yield "quote is not in its message", found
    yield "quote is empty", expect.ExpectColumnValueLengthsToBeBetween(column="quote", min_value=1)


RULES: dict[Check, Callable[[Suite, Sequence[Any], Related, pd.DataFrame], Rules]] = {
    SCHEMA: _schema_rules,
    UNIQUE: _unique_rules,
    RANGES: _range_rules,
    REFERENCES: _reference_rules,
    QUOTES: _quote_rules,
}


def _broken(frame: pd.DataFrame, rules: Sequence[Rule]) -> Iterator[tuple[Check, str, int, list[int]]]:
    """Yield each rule that fails, with the number of rows that break it and the positions of the first."""
    for number, (_, _, expectation) in enumerate(rules):
        expectation.meta = {"rule": number}  # results come back in another order
    batch = _batch_definition().get_batch({"dataframe": frame})
    expectations = gx.ExpectationSuite("rows", [expectation for _, _, expectation in rules])
    if batch.validate(expectations, result_format="BOOLEAN_ONLY").success:  # it is slower to say which rows fail
        return
    for result in batch.validate(expectations, result_format="SUMMARY").results:
        if not result.success and result.expectation_config:
            check, rule, _ = rules[result.expectation_config.meta["rule"]]
            # A result also holds the offending values, which may be the user's words. Only positions are read.
            positions = result.result.get("partial_unexpected_index_list", [])
            yield check, rule, result.result.get("unexpected_count", 0), positions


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
