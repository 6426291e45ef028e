-- The published tables, made from the rows that a run hands over as given_*.
-- A column that is a field of a row class takes its comment from there; the others are described here.

CREATE TABLE store_info AS
SELECT getvariable('format_version')::BIGINT AS format_version, getvariable('as_of')::TIMESTAMP AS as_of;
COMMENT ON TABLE store_info IS 'One row: the store itself.';
COMMENT ON COLUMN store_info.format_version IS 'The format version of the home that it was built from.';
COMMENT ON COLUMN store_info.as_of IS 'The clock to which the confidences in beliefs are decayed, in UTC.';

CREATE TABLE messages AS
SELECT * REPLACE (coalesce(speaker, CASE role WHEN 'user' THEN getvariable('user')::VARCHAR END) AS speaker)
FROM given_messages
ORDER BY said_at, conversation_key, position, message_key;
COMMENT ON TABLE messages IS 'A row is a message or an upstream summary.';

CREATE TABLE voices AS FROM given_voices ORDER BY said_at, message_key, start;
COMMENT ON TABLE voices IS 'A row is a stretch of a user''s message in one voice. Other text has no known voice.';

CREATE TABLE summaries AS FROM given_summaries ORDER BY said_at, summary_id;
COMMENT ON TABLE summaries IS 'A row is an upstream summary or a digest of a stretch of conversation.';

CREATE TABLE topics AS FROM given_topics ORDER BY topic_id;
COMMENT ON TABLE topics IS 'A row is a topic.';

CREATE TABLE topic_members AS FROM given_members ORDER BY topic_id, summary_id;
COMMENT ON TABLE topic_members IS 'A row is a summary in a topic.';

CREATE TABLE topic_edges AS FROM given_edges ORDER BY topic_a, topic_b;
COMMENT ON TABLE topic_edges IS 'A row is a link between two related topics.';

CREATE TABLE entities AS FROM given_entities ORDER BY entity_id;
COMMENT ON TABLE entities IS 'A row is the user, or one of their people, projects or things.';

CREATE TABLE entity_names AS FROM given_entity_names ORDER BY ALL;
COMMENT ON TABLE entity_names IS 'A row is a name that an entity goes by.';

CREATE TABLE claims AS
SELECT c.claim_id, s.belief_id, c.* EXCLUDE (claim_id, entity_id, scope, written_subject), m.conversation_id, m.message_id,
       g.group_id, v.verdict, v.reason, v.support, m.orphaned, v.certainty, c.entity_id, c.written_subject
FROM given_claims c
LEFT JOIN messages m ON m.message_key = c.message_key
LEFT JOIN given_groupings g ON g.claim_id = c.claim_id
LEFT JOIN given_verifications v ON v.claim_id = c.claim_id
LEFT JOIN given_supports s ON s.claim_id = c.claim_id
ORDER BY c.said_at, c.conversation_key, c.position, c.quote_start, c.claim_id;
COMMENT ON TABLE claims IS 'A row is one occurrence of a claim, verified or not.';
COMMENT ON COLUMN claims.belief_id IS 'The belief that it supports. Null unless it is verified.';
COMMENT ON COLUMN claims.orphaned IS 'True when it comes from a summary that its source has since dropped.';

CREATE TABLE claim_conflicts AS FROM given_conflicts ORDER BY earlier_claim_id, later_claim_id;
COMMENT ON TABLE claim_conflicts IS 'A row is a pair of claims that pull against each other, as the model found it.';

CREATE TABLE declared_conflicts AS FROM given_declared_conflicts ORDER BY belief_id, later_claim_id;
COMMENT ON TABLE declared_conflicts IS 'A row is a claim that pulls against a belief in the user''s own words.';

CREATE TABLE beliefs AS FROM new_beliefs;
COMMENT ON TABLE beliefs IS 'A row is a statement over one period of validity, with its confidence at store_info.as_of.';

CREATE TABLE belief_history AS FROM new_history;
COMMENT ON TABLE belief_history IS 'A row is a belief between two changes in its evidence, before decay.';

CREATE TABLE derivations AS
SELECT DISTINCT belief_id, message_key AS source_id, 'record' AS source_kind
FROM claims WHERE belief_id IS NOT NULL
UNION ALL FROM given_derivations
ORDER BY ALL;
COMMENT ON TABLE derivations IS 'A row is an edge of provenance.';

CREATE TABLE records AS FROM given_records ORDER BY recorded_at, record_id;
COMMENT ON TABLE records IS 'A row is a record that the user declared, or a message that the user ruled on.';

CREATE TABLE contradictions AS FROM given_contradictions ORDER BY earlier_belief_id, later_belief_id;
COMMENT ON TABLE contradictions IS 'A row is a pair of beliefs that pull against each other.';

CREATE TABLE syntheses AS FROM given_syntheses ORDER BY topic_id, version;
COMMENT ON TABLE syntheses IS 'A row is a version of a page.';

CREATE TABLE filings AS FROM given_filings ORDER BY claim_id;
COMMENT ON TABLE filings IS 'A row is what a verified claim is about, by its own meaning.';

CREATE TABLE belief_sections AS FROM given_sections ORDER BY project_id NULLS FIRST, rank, belief_id;
COMMENT ON TABLE belief_sections IS 'A row is a belief''s section of the profile, or of its project''s page.';

CREATE TABLE page_beliefs AS FROM given_page_beliefs ORDER BY ALL;
COMMENT ON TABLE page_beliefs IS 'A row is a belief on a page.';

CREATE TABLE aliases AS SELECT DISTINCT * FROM given_aliases ORDER BY ALL;
COMMENT ON TABLE aliases IS 'A row is a former id of a belief or topic.';

CREATE TABLE runs AS FROM given_runs ORDER BY started_at, run_id;
COMMENT ON TABLE runs IS 'A row is a run of the pipeline, failed ones too.';

CREATE SCHEMA internal;
CREATE TABLE internal.formation AS FROM given_formation;
COMMENT ON TABLE internal.formation IS 'One row: what the beliefs and pages were formed under. It may change with any version.';
COMMENT ON COLUMN internal.formation.settings IS 'A hash of Lumen''s version and of the settings that they depend on.';
COMMENT ON COLUMN internal.formation.decision_ids IS 'The decisions that they show.';

CREATE TABLE internal.placements AS FROM given_placements ORDER BY belief_id;
COMMENT ON TABLE internal.placements IS 'A row is what decides a belief''s rank and pages. It may change with any version.';

-- name: given_views
-- The given beliefs as they are published.
-- A belief in the user's own words has only a subject. It is about the one entity that goes by that name.
CREATE TEMP TABLE named AS
SELECT lower(n.name) AS called, any_value(entity_id) AS named_id, any_value(e.name) AS current_name
FROM given_entity_names n JOIN given_entities e USING (entity_id)
GROUP BY called HAVING count(DISTINCT entity_id) = 1;

CREATE TEMP VIEW new_beliefs AS
SELECT b.* REPLACE (
    coalesce(current_name, subject) AS subject, coalesce(entity_id, named_id) AS entity_id,
    if(named_id IS NULL, written_subject, subject) AS written_subject
)
FROM given_beliefs b LEFT JOIN named ON called = if(entity_id IS NULL, lower(subject), NULL)
ORDER BY valid_from, belief_id;

CREATE TEMP VIEW new_history AS
SELECT b.* REPLACE (
    coalesce(current_name, subject) AS subject, coalesce(entity_id, named_id) AS entity_id,
    if(named_id IS NULL, written_subject, subject) AS written_subject
)
FROM given_history b LEFT JOIN named ON called = if(entity_id IS NULL, lower(subject), NULL)
ORDER BY belief_id, known_from;

-- name: search
-- The table of the search index.
CREATE SCHEMA search;
CREATE TABLE search.parts (name VARCHAR, data BLOB);
COMMENT ON TABLE search.parts IS 'A row is an array of the search index. Its layout may change with any version.';
COMMENT ON COLUMN search.parts.name IS 'Which array it is.';
COMMENT ON COLUMN search.parts.data IS 'The array, in the .npy format.';

-- name: runs
-- Bring the audit of a copy of the store up to date.
DELETE FROM runs;
INSERT INTO runs BY NAME FROM given_runs ORDER BY started_at, run_id;
