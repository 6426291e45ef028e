-- What `lumen status` reports of the store.
SELECT
    (SELECT as_of FROM store_info) AS as_of,
    (SELECT count(DISTINCT conversation_key) FROM messages) AS conversations,
    (SELECT count(*) FROM messages) AS messages,
    (SELECT count(*) FROM topics) AS topics,
    (SELECT count(*) FROM claims) AS claims,
    (SELECT count(*) FROM claims WHERE verdict = 'verified') AS verified_claims,
    (SELECT count(*) FROM beliefs) AS beliefs,
    (SELECT count(*) FROM beliefs WHERE state = 'active') AS active_beliefs,
    (SELECT count(*) FROM beliefs WHERE state = 'superseded') AS superseded_beliefs,
    (SELECT count(*) FROM beliefs WHERE state = 'decayed') AS decayed_beliefs,
    (SELECT count(*) FROM contradictions WHERE resolution = 'open') AS open_tensions,
    (SELECT count(DISTINCT topic_id) FROM syntheses) AS pages;
