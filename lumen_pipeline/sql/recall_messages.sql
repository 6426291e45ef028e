-- The messages whose keys are in the JSON list `$keys`.
SELECT message_key, message_id, conversation_id, role, speaker, said_at, text
FROM messages
WHERE message_key IN (SELECT unnest($keys::JSON::VARCHAR[]));
