-- Replace the beliefs of one part of the graph in a copy of the store. given_* hold that part's new rows, and
-- given_names all that it reaches. `given_views` runs first.

-- What pages show of the beliefs, as a hash for each row, with the one or two beliefs that it is about.
CREATE TEMP VIEW shown AS
SELECT belief_id AS one, superseded_by AS other, hash(b) AS content FROM beliefs b
UNION ALL SELECT earlier_belief_id, later_belief_id, hash(c) FROM contradictions c
UNION ALL SELECT belief_id, NULL, hash(claim_id, coalesce(state, 'standing'))
FROM claims LEFT JOIN records ON record_id = message_key WHERE belief_id IS NOT NULL;

CREATE TEMP TABLE part AS
SELECT belief_id AS id FROM claims SEMI JOIN given_supports USING (claim_id)
UNION SELECT belief_id FROM given_beliefs
UNION FROM given_names;

-- What reflection reads of the part, as a hash for each row. A belief's history counts only if reflection has consulted it.
CREATE TEMP VIEW reflected AS
SELECT NULL AS belief_id, hash(belief_id, subject, written_subject, statement, frame, origin, topic_id, valid_from) AS content
FROM beliefs WHERE belief_id IN (FROM part)
UNION ALL SELECT NULL, hash(claim_id, belief_id) FROM claims WHERE belief_id IN (FROM part)
UNION ALL SELECT NULL, hash(c) FROM contradictions c WHERE earlier_belief_id IN (FROM part)
UNION ALL SELECT NULL, hash(record_id, content) FROM records WHERE content IS NOT NULL
UNION ALL SELECT belief_id, hash(h) FROM belief_history h WHERE belief_id IN (FROM part);

CREATE TEMP TABLE shown_before AS FROM shown WHERE one IN (FROM part);
CREATE TEMP TABLE reflected_before AS FROM reflected;

CREATE TEMP TABLE moved AS
SELECT s.* FROM given_supports s JOIN claims c USING (claim_id) WHERE s.belief_id <> c.belief_id;
UPDATE claims SET belief_id = moved.belief_id FROM moved WHERE claims.claim_id = moved.claim_id;

-- Beliefs are written whole, as readers take them in the order said.
CREATE TEMP TABLE all_beliefs AS FROM beliefs WHERE belief_id NOT IN (FROM part) UNION ALL FROM new_beliefs;
DELETE FROM beliefs;
INSERT INTO beliefs FROM all_beliefs ORDER BY valid_from, belief_id;
DELETE FROM belief_history WHERE belief_id IN (FROM part);
INSERT INTO belief_history FROM new_history;
DELETE FROM derivations WHERE belief_id IN (FROM part);
INSERT INTO derivations
SELECT DISTINCT belief_id, message_key, 'record' FROM claims WHERE belief_id IN (FROM part)
UNION ALL FROM given_derivations ORDER BY ALL;
DELETE FROM records WHERE record_id IN (FROM part);
INSERT INTO records FROM given_records ORDER BY recorded_at, record_id;
DELETE FROM contradictions WHERE earlier_belief_id IN (FROM part);
INSERT INTO contradictions FROM given_contradictions ORDER BY earlier_belief_id, later_belief_id;
DELETE FROM internal.formation;
INSERT INTO internal.formation FROM given_formation;

-- name: select_amended_beliefs
-- After `amend`: the beliefs that changed, those that are or were paired with one, and those that given_sections moves.
WITH shown_after AS (FROM shown WHERE one IN (FROM part)),
changed AS (
    SELECT unnest([one, other]) AS id
    FROM ((FROM shown_before EXCEPT FROM shown_after) UNION (FROM shown_after EXCEPT FROM shown_before))
)
SELECT DISTINCT id FROM (
    SELECT unnest([one, other]) AS id FROM (FROM shown_before UNION FROM shown_after)
    WHERE one IN (FROM changed) OR other IN (FROM changed)
) WHERE id IS NOT NULL
UNION SELECT belief_id FROM (
    SELECT belief_id, section, project_id, essential FROM given_sections
    EXCEPT SELECT belief_id, section, project_id, essential FROM belief_sections
);

-- name: select_reflected_change
-- After `amend`: a row if reflection's tables may have changed.
WITH reflected_after AS (FROM reflected)
FROM ((FROM reflected_before EXCEPT FROM reflected_after) UNION (FROM reflected_after EXCEPT FROM reflected_before))
WHERE belief_id IS NULL OR belief_id IN (FROM internal.consulted_beliefs) LIMIT 1;

-- name: amend_aliases
DELETE FROM aliases WHERE id NOT IN (SELECT topic_id FROM topics);
INSERT INTO aliases SELECT DISTINCT * FROM given_aliases ORDER BY ALL;

-- name: amend_placements
DELETE FROM internal.placements WHERE belief_id IN (FROM part);
INSERT INTO internal.placements FROM given_placements;

-- name: amend_pages
-- given_syntheses holds the pages that were composed, and given_pages the ids of all.
CREATE TEMP TABLE composed AS SELECT topic_id AS page_id, max(version) AS latest FROM given_syntheses GROUP BY ALL;
DELETE FROM syntheses WHERE topic_id NOT IN (FROM given_pages);
DELETE FROM syntheses USING composed WHERE topic_id = page_id AND version >= latest;
INSERT INTO syntheses FROM given_syntheses ANTI JOIN syntheses USING (topic_id, version) ORDER BY topic_id, version;
DELETE FROM page_beliefs WHERE page_id NOT IN (FROM given_pages) OR page_id IN (SELECT page_id FROM composed);
INSERT INTO page_beliefs FROM given_page_beliefs ORDER BY ALL;
DELETE FROM belief_sections;
INSERT INTO belief_sections FROM given_sections ORDER BY project_id NULLS FIRST, rank, belief_id;

-- name: select_latest_pages
FROM syntheses SEMI JOIN (SELECT topic_id, max(version) AS version FROM syntheses GROUP BY ALL) USING (topic_id, version)
WHERE topic_id NOT IN (SELECT unnest($without::VARCHAR[]));

-- name: select_claim_links
SELECT claim_id, coalesce(group_id, claim_id), message_key, belief_id FROM claims WHERE belief_id IS NOT NULL;

-- name: select_conflict_links
SELECT earlier_claim_id, later_claim_id FROM claim_conflicts
UNION ALL SELECT belief_id, later_claim_id FROM declared_conflicts;

-- name: select_message_links
-- The messages that are named, by themselves or by their conversation.
WITH names AS (SELECT unnest(from_json($names, '["VARCHAR"]')))
SELECT message_key, conversation_key FROM messages WHERE message_key IN (FROM names) OR conversation_key IN (FROM names);

-- name: select_ids_like
-- The ids that a name could stand for. A belief comes with its messages, by which a decision will name it.
WITH former AS (SELECT id FROM aliases WHERE starts_with(old_id, $name)),
fitting AS (SELECT belief_id FROM beliefs WHERE starts_with(belief_id, $name) OR belief_id IN (FROM former))
FROM fitting
UNION SELECT message_key FROM claims WHERE belief_id IN (FROM fitting)
UNION SELECT message_key FROM messages
WHERE starts_with(message_key, $name) OR message_id = $name OR length($name) >= 8 AND starts_with(message_id, $name)
UNION SELECT conversation_key FROM messages
WHERE starts_with(conversation_key, $name) OR conversation_id = $name
   OR length($name) >= 8 AND starts_with(conversation_id, $name);

-- name: select_wordings
-- The words by which a belief, a record or a conversation can be named.
SELECT 'belief' AS kind, belief_id AS id, statement AS title FROM beliefs
UNION ALL SELECT 'record', record_id, content FROM records WHERE record_id NOT IN (SELECT message_key FROM messages)
UNION ALL SELECT 'conversation', conversation_key, arg_max(title, (said_at, position)) FROM messages
WHERE title <> '' GROUP BY conversation_key;
