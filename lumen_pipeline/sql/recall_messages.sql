-- The messages whose keys are in the JSON list `$keys`, or all if it is null.
SELECT message_key AS key, struct_pack(message_key, message_id, conversation_id, role, speaker, said_at, text) AS value
FROM messages
WHERE $keys::VARCHAR IS NULL OR message_key IN (SELECT unnest($keys::JSON::VARCHAR[]));
