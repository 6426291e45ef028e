"""What the home keeps on record and the store shows as it is."""

from lumen_pipeline.core.rows.evidence import SkippedRecord
from lumen_pipeline.core.rows.usage import LlmFailure, Usage
from lumen_pipeline.models.cache import ResultCache
from lumen_pipeline.models.llm.usage import UsageLog
from lumen_pipeline.reflection.faculty import Upcoming
from lumen_pipeline.reflection.tasks.publishing import reflection_tables
from lumen_pipeline.sources.ledger import Ledger
from lumen_pipeline.steps.imported_tables import imported_tables
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.publish import PlainTable


def record_tables(home: Home, upcoming: Upcoming | None = None) -> list[PlainTable]:
    log = UsageLog(home.history)
    failures = log.failures()
    answered = ResultCache(home.cache).lookup(list(failures))
    return [
        PlainTable("skipped_records", SkippedRecord, Ledger(home).skipped()),
        PlainTable("llm_usage", Usage, log.calls()),
        PlainTable("llm_failures", LlmFailure, [row for key, row in failures.items() if key not in answered]),
        *imported_tables(home),
        *reflection_tables(home, upcoming),
    ]
