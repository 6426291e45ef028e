-- Every belief as `lumen run` reports it, the best supported first.
SELECT belief_id, statement, state, label AS topic, valid_from AS since, superseded_by
FROM beliefs LEFT JOIN topics USING (topic_id)
ORDER BY witnesses DESC, confidence DESC, valid_from, belief_id;
