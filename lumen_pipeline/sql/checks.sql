-- What must hold before a store is swapped in. Each row is a broken rule, a count and the first ids, never text.
WITH broken(rule, id) AS (
    SELECT 'message keys are unique', message_key FROM messages GROUP BY ALL HAVING count(*) > 1
    UNION ALL
    SELECT 'topic ids are unique', topic_id FROM topics GROUP BY ALL HAVING count(*) > 1
    UNION ALL
    SELECT 'claim ids are unique', claim_id FROM claims GROUP BY ALL HAVING count(*) > 1
    UNION ALL
    SELECT 'a voice lies in its message', message_key FROM voices LEFT JOIN messages USING (message_key)
    WHERE text IS NULL OR "end" > length(text)
    UNION ALL
    SELECT 'a claim has its message', claim_id FROM claims ANTI JOIN messages USING (message_key)
    UNION ALL
    SELECT 'a verified quote is in its message', claim_id
    FROM claims JOIN messages USING (message_key)
    WHERE verdict = 'verified' AND substring(text, quote_start + 1, quote_end - quote_start) <> quote
)
SELECT rule, count(*), min(id, 5) FROM broken GROUP BY rule ORDER BY rule;

-- name: belief_checks
-- The rules that a decision could break.
WITH broken(rule, id) AS (
    SELECT 'belief ids are unique', belief_id FROM beliefs GROUP BY ALL HAVING count(*) > 1
    UNION ALL
    SELECT 'page versions are unique', topic_id FROM syntheses GROUP BY topic_id, version HAVING count(*) > 1
    UNION ALL
    SELECT 'verified claims, and no others, support a belief', claim_id
    FROM claims LEFT JOIN beliefs USING (belief_id)
    WHERE (verdict IS NOT DISTINCT FROM 'verified') <> (beliefs.belief_id IS NOT NULL)
    UNION ALL
    SELECT 'a belief has evidence', belief_id FROM beliefs ANTI JOIN derivations USING (belief_id)
    WHERE origin <> 'declared'
    UNION ALL
    SELECT 'a belief has a history', belief_id
    FROM beliefs ANTI JOIN (FROM belief_history WHERE known_to IS NULL) USING (belief_id)
    UNION ALL
    SELECT 'confidence is from 0 to 1', belief_id FROM beliefs WHERE confidence NOT BETWEEN 0 AND 1
    UNION ALL
    SELECT 'a successor exists', b.belief_id
    FROM beliefs b ANTI JOIN beliefs successor ON successor.belief_id = b.superseded_by
    WHERE b.superseded_by IS NOT NULL
    UNION ALL
    SELECT 'a contradiction joins two beliefs', belief_id
    FROM (SELECT unnest([earlier_belief_id, later_belief_id]) AS belief_id FROM contradictions)
    ANTI JOIN beliefs USING (belief_id)
    UNION ALL
    SELECT 'a belief that is filed exists', belief_id
    FROM (SELECT belief_id FROM belief_sections UNION SELECT belief_id FROM page_beliefs) ANTI JOIN beliefs USING (belief_id)
    UNION ALL
    SELECT 'an entity that is named exists', entity_id
    FROM (SELECT entity_id FROM claims UNION SELECT entity_id FROM beliefs UNION SELECT entity_id FROM entity_names)
    ANTI JOIN entities USING (entity_id) WHERE entity_id IS NOT NULL
    UNION ALL
    SELECT 'a topic that is named exists', topic_id
    FROM (
        SELECT topic_id FROM beliefs WHERE topic_id IS NOT NULL
        UNION SELECT topic_id FROM topic_members
        UNION SELECT unnest([topic_a, topic_b]) FROM topic_edges
    ) ANTI JOIN topics USING (topic_id)
)
SELECT rule, count(*), min(id, 5) FROM broken GROUP BY rule ORDER BY rule;
