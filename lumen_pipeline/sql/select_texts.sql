-- The words that each id stands for, be it a belief's, a former one, a record's or a message's.
FROM (
    SELECT belief_id AS id, statement AS text FROM beliefs
    UNION ALL SELECT old_id, statement FROM aliases JOIN beliefs ON aliases.id = belief_id
    UNION ALL SELECT message_key, text FROM messages
    UNION ALL SELECT record_id, content FROM records WHERE content IS NOT NULL
)
WHERE id IN (SELECT unnest($ids::VARCHAR[]));
