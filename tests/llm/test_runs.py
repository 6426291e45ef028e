"""`lumen run` with an LLM, from the source to the pages."""

import json

from benchmarks.loopback import Said
from lumen_pipeline.query import Memory
from tests.llm.asking import configure
from tests.pipeline.histories import conversation, write_source
from tests.pipeline.running import backfill, column, lumen, metadata

HISTORY = [
    conversation("bees", "2025-01-06T09:00", "I keep bees on my roof.", "I sell the honey from my bees."),
    conversation("hives", "2025-02-10T09:00", "I own three beehives.", "My bees make dark honey."),
]
EXTRACTORS = "SELECT DISTINCT extractor FROM claims ORDER BY 1"


def run(home, *options):
    command = lumen("run", "--home", home.root, "--user", "Dana", "--as-of", "2025-03-01", "--json", *options)
    assert command.code == 0, command.err
    return json.loads(command.out)


def files(home):
    return {path: path.read_bytes() for path in home.root.rglob("*") if path.is_file()}


def test_from_an_estimate_over_a_cap_to_a_run_that_calls_nothing(home, provider):
    configure(home, provider)
    source = write_source(home, HISTORY)
    before = files(home)
    estimate = run(home, source, "--llm", "anthropic", "--dry-run")
    assert (files(home), provider.keys) == (before, []) and estimate["cost"] > 0

    configure(home, provider, max_calls=1)
    capped = run(home, source, "--llm", "anthropic")
    assert (capped["published"], capped["llm"]["calls"]) == (True, 1) and "to go on" in capped["warnings"][0]
    assert column(home, EXTRACTORS) == [None]

    configure(home, provider)
    finished = run(home, "--llm", "anthropic")
    assert column(home, EXTRACTORS) == ["claude-sonnet-5-6"]
    assert [request.field for request in provider.requests].count("claims") == 1  # for both months
    usage = Memory(home).sql(f"SELECT sum(cost) AS cost FROM llm_usage WHERE run_id = '{finished['run_id']}'")
    assert abs(usage[0]["cost"] - finished["llm"]["cost"]) < 1e-4
    assert column(home, "SELECT label FROM topics")[0].startswith("About ")
    pages = column(home, "SELECT markdown FROM syntheses ORDER BY ALL")
    assert any("Dana owns three beehives.[^" in page for page in pages)
    assert run(home, "--llm", "anthropic", "--dry-run")["calls"] == 0

    # The flag was consent for its own run: without it nothing is sent, and nothing that was paid for is lost.
    provider.keys.clear()
    write_source(home, [*HISTORY, conversation("more", "2025-02-20T09:00", "I am allergic to peanuts.")])
    backfill(home, ["2025-02"])
    assert column(home, EXTRACTORS) == ["claude-sonnet-5-6", None] and provider.keys == []


def test_a_refused_message_is_recorded_and_a_later_run_with_another_route_keeps_decisions(home, provider):
    configure(home, provider, backend="anthropic", tasks={"label": "openai-compatible"})
    honest = provider.model

    def refusing(request):
        return (
            Said("No.", "refusal")
            if "dark" in str(request.questions) and request.field == "claims"
            else honest(request)
        )

    provider.model = refusing
    assert "refused" in " ".join(run(home, write_source(home, HISTORY))["warnings"])
    assert column(home, "SELECT cause FROM llm_failures") == ["refused"]
    assert column(home, "SELECT DISTINCT task FROM llm_usage WHERE backend <> 'anthropic'") == ["label"]

    provider.model = honest
    topic = column(home, "SELECT topic_id FROM topics")[0]
    assert lumen("topics", "rename", topic, "My bees", "--home", home.root).code == 0
    assert column(home, "FROM llm_failures") == [] and column(home, EXTRACTORS) == ["claude-sonnet-5-6"]

    configure(home, provider, backend="openai-compatible")
    assert metadata(backfill(home, ["2025-01"]), "llm_calls")["extracted_claims"] == 1
    assert column(home, EXTRACTORS) == ["tiny"] and "My bees" in column(home, "SELECT label FROM topics")
    provider.keys.clear()
    backfill(home, ["2025-01"], reconcile=True)
    assert provider.keys == []
