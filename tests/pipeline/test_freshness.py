"""Dagster and Lumen agree on what is fresh. Dagster is asked as its UI asks, through GraphQL."""

from contextlib import contextmanager

import dagster as dg
from dagster_graphql.test.utils import define_out_of_process_context, execute_dagster_graphql

from lumen_pipeline import definitions
from lumen_pipeline.assets.common import MONTHS as PARTITIONS
from lumen_pipeline.definitions import GRAPH
from lumen_pipeline.resources.freshness import Freshness
from lumen_pipeline.resources.instance import open_instance
from lumen_pipeline.steps.context import RunContext
from tests.pipeline.histories import EDIT, MONTHS, conversation, write_source
from tests.pipeline.running import backfill, column, failure_of

MONTHLY = [name for name in GRAPH.order if GRAPH.is_monthly(name)]
WHOLE_TABLES = [name for name in GRAPH.order if name not in MONTHLY]
STATUS = """query($monthly: [AssetKeyInput!], $months: [String!]) {
    tables: assetNodes { assetKey { path } staleStatus }
    months: assetNodes(assetKeys: $monthly) { assetKey { path } staleStatusByPartition(partitions: $months) }
}"""


@contextmanager
def ui(home):
    """Yield a function that runs assets, and one that returns the tables and months that Dagster calls fresh."""
    with (
        open_instance(home) as instance,
        define_out_of_process_context(definitions.__file__, "defs", instance) as server,
    ):

        def fresh():
            variables = {"monthly": [{"path": [name]} for name in MONTHLY], "months": MONTHS}
            request = server.process_context.create_request_context()  # each keeps its answers
            found = execute_dagster_graphql(request, STATUS, variables).data
            tables = {node["assetKey"]["path"][0] for node in found["tables"] if node["staleStatus"] == "FRESH"}
            return tables & {*WHOLE_TABLES}, {
                (node["assetKey"]["path"][0], month)
                for node in found["months"]
                for month, status in zip(MONTHS, node["staleStatusByPartition"], strict=True)
                if status == "FRESH"
            }

        yield lambda *only, **options: backfill(home, only=only, instance=instance, **options), fresh


def files_of(home):
    return {path: path.stat().st_mtime_ns for path in home.parquet.rglob("*") if path.is_file()}


def test_after_each_lone_asset_the_ui_and_the_manifests_agree_and_no_other_table_is_touched(built):
    with ui(built) as (run, fresh):
        run()
        assert fresh() == ({*WHOLE_TABLES}, {(name, month) for name in MONTHLY for month in MONTHS})
        write_source(built, [EDIT])
        unsynced = {}
        for asset in GRAPH.order:
            before = files_of(built)
            run(asset)
            changed = {path for path, _ in files_of(built).items() - before.items()}
            # The search index's shards belong to the store.
            assert {path.relative_to(built.parquet).parts[0] for path in changed} <= {asset, f"{asset}_memo", "search"}
            tables, months = fresh()
            freshness = Freshness(GRAPH, RunContext(built))
            assert tables == set(filter(freshness.is_fresh, WHOLE_TABLES)), asset
            assert all(freshness.is_fresh(name, month) for name, month in months), asset
            unsynced[asset] = [name for name in WHOLE_TABLES if name not in tables]
        assert "deduplicated_claims" in unsynced["messages"] and "store" in unsynced["syntheses"]
        assert unsynced["store"] == []

        # The same rows again outdate nothing.
        run("verified_claims")
        assert fresh()[0] == {*WHOLE_TABLES}

        # What "Materialize unsynced" offers is enough to publish.
        write_source(built, [conversation("more", "2025-03-20T09:00", "I keep bees.")])
        run("sources", *MONTHLY)
        run("topics", "entities", "deduplicated_claims", "verified_claims")
        offered = [name for name in WHOLE_TABLES if name not in fresh()[0]]
        assert offered == ["contradictions", "beliefs", "syntheses", "store"]
        assert "beliefs needs contradictions" in failure_of(run("beliefs", succeeds=False))
        run(*offered)
        assert fresh()[0] == {*WHOLE_TABLES}
    assert column(built, "SELECT count(*) FROM beliefs WHERE statement LIKE '%bees%'") == [1]


def test_a_lone_month_is_refused_while_the_one_that_it_reads_is_stale(built):
    write_source(built, [EDIT])
    backfill(built, only=["sources"])
    result = backfill(built, MONTHS[1:2], only=["summaries"], succeeds=False)
    assert f"summaries needs messages of {MONTHS[1]}" in failure_of(result)


def test_the_job_launched_by_hand_on_the_latest_month_builds_all_and_leaves_no_month_missing(built):
    write_source(built, [conversation("old", "2023-05-01T09:00", "I drink green tea every morning.")])
    months = PARTITIONS.get_partition_keys()
    with dg.DagsterInstance.ephemeral() as instance:
        backfill(built, months[-1:], by_hand=True, instance=instance)
        assert all(instance.get_materialized_partitions(dg.AssetKey(name)) == {*months} for name in MONTHLY)
    assert column(built, "SELECT count(*) FROM claims WHERE conversation_id = 'old'") == [1]
