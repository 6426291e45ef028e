-- Queries for search, and for the context that agents get.

-- name: recall_messages
-- The messages whose keys are in the JSON list `$keys`, or all if it is null.
SELECT message_key AS key, struct_pack(message_key, message_id, conversation_id, role, speaker, said_at, text) AS value
FROM messages
WHERE $keys::VARCHAR IS NULL OR message_key IN (SELECT unnest($keys::JSON::VARCHAR[]));

-- name: recall_supporting_claims
-- The claims that each belief rests on, oldest first.
SELECT belief_id AS key,
       struct_pack(claim_id, quote, speaker, said_at, message_key, conversation_id, message_id, quote_start, quote_end) AS value
FROM claims
WHERE belief_id IS NOT NULL
ORDER BY said_at, conversation_key, position, quote_start, claim_id;

-- name: recall_rivals
-- The beliefs that each belief is in open tension with.
SELECT unnest([earlier_belief_id, later_belief_id]) AS key, unnest([later_belief_id, earlier_belief_id]) AS value
FROM contradictions
WHERE kind <> 'nuance' AND resolution IN ('open', 'held')
ORDER BY value;

-- name: recall_briefs
-- The latest briefs of the topics in the JSON list `$topics`, in its order, and then of those linked to the first.
WITH asked AS (SELECT unnest($topics::JSON::VARCHAR[]) AS topic_id, generate_subscripts($topics::JSON::VARCHAR[], 1) AS place),
linked AS (
    SELECT CASE topic_id WHEN topic_a THEN topic_b ELSE topic_a END AS topic_id, weight
    FROM topic_edges JOIN asked ON place = 1 AND topic_id IN (topic_a, topic_b)
)
SELECT label, brief, place IS NULL AS is_linked
FROM syntheses JOIN topics USING (topic_id) LEFT JOIN asked USING (topic_id) LEFT JOIN linked USING (topic_id)
WHERE place IS NOT NULL OR weight IS NOT NULL
QUALIFY version = max(version) OVER (PARTITION BY topic_id)
ORDER BY place NULLS LAST, weight DESC, topic_id;

-- name: select_context_file
-- The beliefs for context.md, the most needed first. The largest topic must not fill it, so each belief counts for
-- less than the one before it in its topic. Nothing here depends on the exact confidence, which changes daily.
WITH rivals AS (
    SELECT pair.own AS belief_id, arg_max(statement, (valid_from, belief_id)) AS rival
    FROM (
        SELECT unnest([earlier_belief_id, later_belief_id]) AS own, unnest([later_belief_id, earlier_belief_id]) AS other
        FROM contradictions WHERE kind <> 'nuance' AND resolution IN ('open', 'held')
    ) AS pair JOIN beliefs ON beliefs.belief_id = pair.other AND sure AND state IN ('active', 'suspect', 'decayed')
    GROUP BY pair.own
),
weighed AS (
    SELECT *,
           (1 + ln(greatest(witnesses, 1)))
           * CASE frame WHEN 'permanent' THEN 3 WHEN 'preference' THEN 2.5 WHEN 'event' THEN 0.5 WHEN 'plan' THEN 1 ELSE 2 END
           * CASE band WHEN 'HIGH' THEN 1.5 WHEN 'MED' THEN 1 ELSE 0.4 END
           * CASE origin WHEN 'declared' THEN 2 ELSE 1 END AS worth
    FROM beliefs WHERE state = 'active' AND sure AND origin <> 'inferred'
)
SELECT weighed.* EXCLUDE (worth), label, rival
FROM weighed LEFT JOIN topics USING (topic_id) LEFT JOIN rivals USING (belief_id)
ORDER BY worth / sqrt(row_number() OVER (PARTITION BY topic_id ORDER BY worth DESC, last_confirmed_at DESC, belief_id)) DESC,
         last_confirmed_at DESC, belief_id
LIMIT 100;
