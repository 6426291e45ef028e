-- All that some beliefs and topics rest on, for `lumen forget`.
WITH asked_topics AS (SELECT unnest($topics::VARCHAR[]) AS topic_id),
named AS (FROM beliefs WHERE belief_id IN (SELECT unnest($beliefs::VARCHAR[]))),
declared AS (FROM (FROM named UNION ALL FROM beliefs SEMI JOIN asked_topics USING (topic_id)) WHERE origin = 'declared'),
said AS (FROM claims SEMI JOIN named USING (belief_id))
SELECT
    (SELECT coalesce(list(message_key), []) FROM (
        -- A repeat that verification refused still holds the words.
        SELECT message_key FROM claims
        WHERE claim_id IN (SELECT claim_id FROM said) OR (belief_id IS NULL AND group_id IN (SELECT group_id FROM said))
        UNION SELECT unnest(message_keys) FROM summaries JOIN topic_members USING (summary_id) SEMI JOIN asked_topics USING (topic_id)
    )) AS messages,
    (SELECT coalesce(list(old_id), []) FROM aliases WHERE id IN (FROM asked_topics)) AS former_topics,
    (SELECT coalesce(list(struct_pack(id, words)), []) FROM (
        SELECT belief_id AS id, statement AS words FROM declared
        -- The user's records go too, unless another belief rests on them.
        UNION SELECT record_id, content FROM records JOIN derivations ON source_id = record_id
        WHERE content IS NOT NULL GROUP BY ALL HAVING bool_and(belief_id IN (SELECT belief_id FROM declared))
    )) AS declared;
