-- Changes when a message or a belief comes or goes, or a belief is retired. Decay alone leaves it as it is.
SELECT
    (SELECT bit_xor(hash(message_key, length(text))) FROM messages) AS messages,
    (SELECT bit_xor(hash(belief_id, state IN ('superseded', 'disputed', 'contracted'))) FROM beliefs) AS beliefs
