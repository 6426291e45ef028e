-- Memory.beliefs. A filter that is null lets everything through.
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
