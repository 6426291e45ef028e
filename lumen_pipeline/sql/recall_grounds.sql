-- The claims that each belief rests on, oldest first.
SELECT belief_id AS key,
       struct_pack(claim_id, quote, speaker, said_at, message_key, conversation_id, message_id, quote_start, quote_end) AS value
FROM claims
WHERE belief_id IS NOT NULL
ORDER BY said_at, conversation_key, position, quote_start, claim_id;
