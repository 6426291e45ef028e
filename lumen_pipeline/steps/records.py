"""What the home keeps on record and the store shows as it is."""

from lumen_pipeline.rows.evidence import SkippedRecord
from lumen_pipeline.sources.ledger import Ledger
from lumen_pipeline.steps.imported_tables import imported_tables
from lumen_pipeline.store.home import Home
from lumen_pipeline.store.publish import PlainTable


def record_tables(home: Home) -> list[PlainTable]:
    return [PlainTable("skipped_records", SkippedRecord, Ledger(home).skipped()), *imported_tables(home)]
