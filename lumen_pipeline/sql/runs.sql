-- Bring the audit of a copy of the store up to date.
DELETE FROM runs;
INSERT INTO runs BY NAME FROM given_runs ORDER BY started_at, run_id;
