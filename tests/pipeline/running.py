"""Ways to run the pipeline and to look at what it left."""

import io
import re
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass

import dagster as dg
import pytest

from lumen_pipeline.assets.common import range_tags
from lumen_pipeline.cli import main
from lumen_pipeline.definitions import FULL_SYNTHESIS, GRAPH, build_definitions
from lumen_pipeline.query import Memory
from lumen_pipeline.resources.build import BACKFILL_TAG
from lumen_pipeline.resources.freshness import Freshness
from lumen_pipeline.resources.instance import QUIET
from lumen_pipeline.steps.context import RunContext
from tests.pipeline.histories import AS_OF, MONTHS


@dataclass
class Command:
    code: int
    out: str
    err: str


def lumen(*arguments):
    """The command line, in this process, where the models are already loaded."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err, pytest.raises(SystemExit) as end:
        main([str(argument) for argument in arguments])
    return Command(end.value.code, out.getvalue(), without_signs_of_life(err.getvalue()))


def without_signs_of_life(err):
    """Whether there are any depends on the machine's speed."""
    return re.sub(r"(?m)^  \d+:\d\d:\d\d .*\n", "", err)


def backfill(home, months=MONTHS, only=None, succeeds=True, by_hand=False, instance=None, **options):
    """One run over a range, as the UI launches it. An instance in memory saves seconds of bookkeeping."""
    job = build_definitions(home).resolve_job_def(FULL_SYNTHESIS)
    config = {**QUIET, "resources": {"build": {"config": {"home": str(home.root), "as_of": AS_OF, **options}}}}
    selection = [dg.AssetKey(name) for name in only] if only else None
    tags = {**range_tags(months), **({} if by_hand else {BACKFILL_TAG: "test"})}
    result = job.execute_in_process(config, instance, raise_on_error=False, tags=tags, asset_selection=selection)
    assert result.success == succeeds, failure_of(result)
    return result


def stale_months(home):
    return Freshness(GRAPH, RunContext(home)).months_to_build(GRAPH.order)


def failure_of(result):
    return " ".join(event.step_failure_data.error.to_string() for event in result.get_step_failure_events())


def metadata(result, name):
    """The value that each asset reported under this name."""
    found = (event.materialization for event in result.get_asset_materialization_events())
    return {each.asset_key.to_user_string(): each.metadata[name].value for each in found if name in each.metadata}


def knowledge(home):
    """All that must not depend on how the history arrived. Topics may."""
    queries = {
        "messages": "SELECT * EXCLUDE (source_id) FROM messages",
        "voices": "FROM voices",
        "entities": "FROM entities",
        "entity_names": "FROM entity_names",
        "claims": "FROM claims",
        "beliefs": "SELECT * EXCLUDE (topic_id) FROM beliefs",
        "derivations": "FROM derivations",
        "contradictions": "FROM contradictions",
    }
    return {name: list(Memory(home).sql(f"{query} ORDER BY ALL")) for name, query in queries.items()}


def column(home, query):
    return [next(iter(row.values())) for row in Memory(home).sql(query)]
