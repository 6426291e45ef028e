-- Queries about beliefs, for `Memory` and the commands.

-- name: select_beliefs
-- Beliefs with their quotes, surest first. A filter that is null lets everything through.
WITH chosen AS (
    FROM beliefs_known_at($known::TIMESTAMP, $clock::TIMESTAMP)
    WHERE ($state::VARCHAR IS NULL OR state = $state)
      AND ($subject::VARCHAR IS NULL OR lower(subject) = lower($subject))
      AND ($containing::VARCHAR IS NULL OR contains(lower(statement), lower($containing)))
      AND ($belief_id::VARCHAR IS NULL OR belief_id = $belief_id
           OR belief_id IN (SELECT id FROM aliases WHERE old_id = $belief_id))
      AND ($topic::VARCHAR IS NULL OR topic_id IN (
           SELECT topic_id FROM topics WHERE topic_id = $topic OR lower(label) = lower($topic)
           UNION SELECT id FROM aliases WHERE old_id = $topic))
      AND confidence >= $min_confidence
    ORDER BY confidence DESC, last_confirmed_at DESC, belief_id
    LIMIT $limit
),
quotes AS (
    SELECT belief_id, list(
        struct_pack(quote, speaker, said_at, message_key, conversation_id, message_id, quote_start, quote_end)
        ORDER BY said_at, conversation_key, position, quote_start, claim_id
    ) AS evidence
    FROM claims SEMI JOIN chosen USING (belief_id)
    WHERE said_at <= $known::TIMESTAMP
    GROUP BY belief_id
)
SELECT chosen.*, coalesce(evidence, []) AS evidence
FROM chosen LEFT JOIN quotes USING (belief_id)
ORDER BY confidence DESC, last_confirmed_at DESC, belief_id;

-- name: select_belief_ids
-- The beliefs that a name fits: by id, else by a former id, else by the start of either.
WITH names(name, belief_id) AS (
    SELECT belief_id, belief_id FROM beliefs
    UNION ALL SELECT old_id, belief_id FROM aliases JOIN beliefs ON id = belief_id
)
SELECT DISTINCT belief_id FROM names
WHERE starts_with(name, $name)
QUALIFY rank() OVER (ORDER BY name <> $name, name <> belief_id) = 1
ORDER BY belief_id;

-- name: select_explanation
-- One belief with all that bears on it.
WITH now AS (FROM beliefs_known_at($known::TIMESTAMP, $clock::TIMESTAMP)),
brief AS (SELECT belief_id, struct_pack(belief_id, statement, state, confidence) AS belief FROM now)
SELECT b.*,
    (SELECT label FROM topics t WHERE t.topic_id = b.topic_id) AS topic,
    (SELECT struct_pack(policy := decay_policy, days := decay_days, amount := decay_amount)
     FROM belief_history WHERE belief_id = $id AND known_to IS NULL) AS decay,
    (SELECT coalesce(list(
        struct_pack(quote, speaker, said_at, origin, message_key, conversation_id, message_id,
                    withdrawn := coalesce(state <> 'standing', false))
        ORDER BY said_at, position, quote_start), [])
     FROM claims LEFT JOIN records ON record_id = message_key WHERE belief_id = $id) AS quotes,
    (SELECT coalesce(list(
        struct_pack(source_id, source_kind, content := coalesce(r.content, s.statement, m.text),
                    state := coalesce(r.state, s.state, 'standing'))
        ORDER BY source_id), [])
     FROM (FROM derivations WHERE belief_id = $id AND source_id NOT IN (SELECT message_key FROM claims WHERE belief_id = $id)) d
     LEFT JOIN records r ON r.record_id = source_id
     LEFT JOIN now s ON s.belief_id = source_id
     LEFT JOIN (SELECT message_key, text FROM messages) m ON m.message_key = source_id) AS sources,
    (SELECT coalesce(list(belief ORDER BY belief_id), []) FROM derivations JOIN brief USING (belief_id)
     WHERE source_id = $id) AS dependants,
    (SELECT belief FROM brief WHERE brief.belief_id = b.superseded_by) AS successor,
    (SELECT coalesce(list(struct_pack(other := belief, kind, resolution) ORDER BY belief_id), [])
     FROM contradictions JOIN brief ON belief_id = if(earlier_belief_id = $id, later_belief_id, earlier_belief_id)
     WHERE $id IN (earlier_belief_id, later_belief_id)) AS contradictions,
    (SELECT list(struct_pack("at" := known_from, statement, confidence := fresh_confidence, witnesses) ORDER BY known_from)
     FROM belief_history WHERE belief_id = $id) AS history
FROM now b WHERE belief_id = $id;

-- name: select_changes
-- Each belief whose state differs from that just before $since, with the one change that matters most.
WITH now AS (FROM beliefs_known_at($known::TIMESTAMP, $clock::TIMESTAMP)),
earlier AS (FROM beliefs_known_at($since::TIMESTAMP - INTERVAL 1 MICROSECOND, $since::TIMESTAMP))
SELECT CASE
           WHEN b.valid_to >= $since THEN 'revised'
           WHEN b.state IN ('superseded', 'disputed', 'contracted') THEN NULL
           WHEN b.valid_from >= $since THEN 'learned'
           WHEN b.last_confirmed_at >= $since THEN 'confirmed'
           WHEN b.band <> earlier.band AND b.confidence < earlier.confidence THEN 'faded'
       END AS change,
       b.belief_id, b.statement, b.state, b.confidence, b.band, earlier.band AS former_band, label AS topic,
       b.valid_from, b.valid_to, b.last_confirmed_at, b.superseded_by, successor.statement AS successor
FROM now b
LEFT JOIN earlier USING (belief_id)
LEFT JOIN now successor ON successor.belief_id = b.superseded_by
LEFT JOIN topics ON topics.topic_id = b.topic_id
WHERE change IS NOT NULL
ORDER BY coalesce(b.valid_to, if(change = 'learned', b.valid_from, b.last_confirmed_at)) DESC, b.belief_id;

-- name: select_last_learned
-- When the newest belief was first said.
SELECT max(valid_from) AS "at" FROM beliefs;

-- name: select_tensions
-- Pairs of held beliefs that cannot both be true, each side with its latest quote, the older side first.
WITH sides AS (
    SELECT belief_id, valid_from,
           struct_pack(belief_id, statement, confidence, valid_from, last_confirmed_at, quote) AS side
    FROM beliefs_known_at($known::TIMESTAMP, $clock::TIMESTAMP)
    LEFT JOIN (SELECT belief_id, arg_max(quote, (said_at, claim_id)) AS quote FROM claims GROUP BY ALL) USING (belief_id)
    WHERE state NOT IN ('superseded', 'disputed', 'contracted')
)
SELECT if(a.valid_from <= b.valid_from, a.side, b.side) AS earlier,
       if(a.valid_from <= b.valid_from, b.side, a.side) AS later,
       kind, resolution
FROM contradictions
JOIN sides a ON a.belief_id = earlier_belief_id
JOIN sides b ON b.belief_id = later_belief_id
WHERE kind <> 'nuance' AND (resolution = 'open' OR ($held AND resolution = 'held'))
ORDER BY greatest(a.valid_from, b.valid_from) DESC, a.belief_id, b.belief_id;

-- name: select_texts
-- The words that each id stands for, be it a belief's, a former one, a record's or a message's.
FROM (
    SELECT belief_id AS id, statement AS text FROM beliefs
    UNION ALL SELECT old_id, statement FROM aliases JOIN beliefs ON aliases.id = belief_id
    UNION ALL SELECT message_key, text FROM messages
    UNION ALL SELECT record_id, content FROM records WHERE content IS NOT NULL
)
WHERE id IN (SELECT unnest($ids::VARCHAR[]));

-- name: select_statements
-- Every belief as `lumen run` reports it, the best supported first.
SELECT belief_id, statement, state, label AS topic, valid_from AS since, superseded_by
FROM beliefs LEFT JOIN topics USING (topic_id)
ORDER BY witnesses DESC, confidence DESC, valid_from, belief_id;

-- name: select_faded
-- A belief, if there is one, whose band or state at `$clock` is no longer the published one.
SELECT belief_id
FROM beliefs JOIN beliefs_known_at('infinity'::TIMESTAMP, $clock::TIMESTAMP) AS faded USING (belief_id)
WHERE beliefs.band <> faded.band OR beliefs.state <> faded.state
LIMIT 1;

-- name: select_entities
-- Each entity with its names and its number of active beliefs: the user, then people, projects and things.
SELECT entity_id, name, kind,
       (SELECT list(n.name ORDER BY n.name <> e.name, n.name) FROM entity_names n WHERE n.entity_id = e.entity_id) AS names,
       (SELECT count(*) FROM beliefs b WHERE b.entity_id = e.entity_id AND state = 'active') AS beliefs
FROM entities e
ORDER BY kind <> 'user', kind, beliefs DESC, name, entity_id;
