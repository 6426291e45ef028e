-- The claims in some messages, and whether each one's belief has other evidence.
WITH asked AS (SELECT unnest($messages::VARCHAR[]) AS message_key)
SELECT message_key, c.subject, c.statement, quote, belief_id, b.statement AS belief,
       coalesce(belief_id IN (SELECT belief_id FROM claims ANTI JOIN asked USING (message_key)), false) AS said_elsewhere
FROM claims c SEMI JOIN asked USING (message_key) LEFT JOIN beliefs b USING (belief_id)
ORDER BY said_at, position, quote_start;
