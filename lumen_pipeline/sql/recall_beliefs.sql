-- The beliefs that a search may show: those of the given messages, the declared ones, whatever replaced any of these,
-- and whatever is in open tension with them. `$keys` is a JSON list.
WITH RECURSIVE standing AS MATERIALIZED (FROM beliefs_known_at($known::TIMESTAMP, $clock::TIMESTAMP)),
lineage(belief_id) AS (
    (
        SELECT belief_id FROM claims WHERE message_key IN (SELECT unnest($keys::JSON::VARCHAR[]))
        UNION SELECT belief_id FROM standing WHERE origin = 'declared'
    )
    UNION SELECT superseded_by FROM lineage JOIN standing USING (belief_id)
),
rivals AS (
    SELECT belief_id, list(rival ORDER BY rival) AS rivals
    FROM (
        SELECT unnest([earlier_belief_id, later_belief_id]) AS belief_id,
               unnest([later_belief_id, earlier_belief_id]) AS rival
        FROM contradictions WHERE kind <> 'nuance' AND resolution IN ('open', 'held')
    ) SEMI JOIN lineage USING (belief_id)
    GROUP BY belief_id
),
chosen AS (
    FROM standing WHERE belief_id IN (SELECT belief_id FROM lineage UNION SELECT unnest(rivals) FROM rivals)
),
grounds AS (
    SELECT belief_id, list(
        struct_pack(claim_id, quote, speaker, said_at, message_key, conversation_id, message_id, quote_start, quote_end)
        ORDER BY said_at, conversation_key, position, quote_start, claim_id
    ) AS grounds
    FROM claims SEMI JOIN chosen USING (belief_id)
    WHERE said_at <= $known::TIMESTAMP
    GROUP BY belief_id
)
SELECT chosen.*, coalesce(grounds, []) AS grounds, coalesce(rivals, []) AS rivals
FROM chosen LEFT JOIN grounds USING (belief_id) LEFT JOIN rivals USING (belief_id)
ORDER BY valid_from, belief_id;
