"""A model-written `epistemic.db` and the summaries that it cites."""

import json
import sqlite3
from contextlib import closing

from lumen_pipeline.core.times import utc_now
from lumen_pipeline.sources.registry import add_source
from lumen_pipeline.sources.scan import scan

SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE topics (id INTEGER PRIMARY KEY, label TEXT, centroid BLOB, summary_count INTEGER, depth INTEGER,
    created_at TEXT, updated_at TEXT);
CREATE TABLE topic_summaries (topic_id INTEGER, summary_id TEXT, similarity REAL, tagged_at TEXT, orphaned INTEGER,
    PRIMARY KEY (topic_id, summary_id));
CREATE TABLE claims (id INTEGER PRIMARY KEY, topic_id INTEGER, text TEXT, claim_type TEXT, confidence TEXT, status TEXT,
    source_count INTEGER, first_seen TEXT, last_reinforced TEXT, embedding BLOB, created_at TEXT, updated_at TEXT);
CREATE TABLE claim_sources (id INTEGER PRIMARY KEY, claim_id INTEGER, summary_id TEXT, excerpt TEXT, extracted_at TEXT,
    UNIQUE (claim_id, summary_id));
CREATE TABLE claim_contradictions (id INTEGER PRIMARY KEY, claim_a_id INTEGER, claim_b_id INTEGER, resolution TEXT,
    resolved_at TEXT, created_at TEXT);
CREATE TABLE schema_meta (key TEXT PRIMARY KEY, value TEXT);
INSERT INTO schema_meta VALUES ('schema_version', '2');
"""
DETECTED = """
ALTER TABLE claim_contradictions ADD contradiction_type TEXT DEFAULT 'unknown';
ALTER TABLE claim_contradictions ADD explanation TEXT;
ALTER TABLE claim_contradictions ADD supersedes TEXT;
ALTER TABLE claim_contradictions ADD embedding_similarity REAL;
UPDATE claim_contradictions SET contradiction_type = 'temporal_evolution', explanation = 'A move.', supersedes = '2';
"""
THEN = "2026-02-01T04:00:00.123Z"
SUMMARIES = {
    "sum_home": ("2025-01-10", "The user lives in Boston. The user is allergic to peanuts."),
    "sum_cello": ("2025-02-10", "The user plays the cello. The user's teacher suggested “long,\nslow bows”."),
}
TOPICS = {1: ("Home & health", ["sum_home", "sum_gone"]), 2: (None, ["sum_cello"]), 3: ("Sailing", ["sum_boat"])}
CLAIMS = {
    1: ("The user lives in Boston.", "decayed", {"sum_home": "The user lives in Boston.", "sum_gone": "in Boston"}),
    2: ("The user lives in Denver.", "verified", {"sum_home": "The user lives in Boston"}),
    3: ("The user plays the cello.", "active", {"sum_cello": "the user plays the cello"}),
    4: ("The user owns a yacht.", "verified", {"sum_boat": "owns a yacht"}),
    5: ("The user hates scales.", "verified", {"sum_cello": "hates scales"}),
    6: ("The user is tall.", "verified", {}),
}


def write_epistemic(path, script=DETECTED, claims=CLAIMS, at=THEN):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(SCHEMA)
        for key, (label, members) in TOPICS.items():
            db.execute("INSERT INTO topics VALUES (?, ?, zeroblob(16), ?, 0, ?, ?)", [key, label, len(members), at, at])
            db.executemany("INSERT INTO topic_summaries VALUES (?, ?, 0.7, ?, 0)", [[key, m, at] for m in members])
        for key, (text, status, sources) in claims.items():
            values = [key, text, status, len(sources), at, at, at, at]
            db.execute("INSERT INTO claims VALUES (?, 1, ?, 'factual', 'HIGH', ?, ?, ?, ?, NULL, ?, ?)", values)
            cited = [[key, *source, at] for source in sources.items()]
            db.executemany("INSERT INTO claim_sources VALUES (NULL, ?, ?, ?, ?)", cited)
        db.execute("INSERT INTO claim_contradictions VALUES (1, 1, 2, NULL, NULL, ?)", [at])
        db.executescript(script)
    return path


def add_summaries(home):
    path = home.create().root / "summaries.jsonl"
    records = [{"id": key, "timestamp": day, "summary": text} for key, (day, text) in SUMMARIES.items()]
    path.write_text("\n".join(map(json.dumps, records)))
    add_source(home, path)
    scan(home, utc_now())
