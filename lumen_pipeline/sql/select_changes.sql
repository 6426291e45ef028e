-- Each belief that stands differently now than just before $since, with the one change that matters most.
WITH now AS (FROM beliefs_known_at($known::TIMESTAMP, $clock::TIMESTAMP)),
earlier AS (FROM beliefs_known_at($since::TIMESTAMP - INTERVAL 1 MICROSECOND, $since::TIMESTAMP))
SELECT CASE
           WHEN b.valid_to >= $since THEN 'revised'
           WHEN b.state IN ('superseded', 'disputed', 'contracted') THEN NULL
           WHEN b.valid_from >= $since THEN 'learned'
           WHEN b.last_confirmed_at >= $since THEN 'confirmed'
           WHEN b.band <> earlier.band AND b.confidence < earlier.confidence THEN 'faded'
       END AS change,
       b.belief_id, b.statement, b.state, b.confidence, b.band, earlier.band AS former_band, label AS topic,
       b.valid_from, b.valid_to, b.last_confirmed_at, b.superseded_by, successor.statement AS successor
FROM now b
LEFT JOIN earlier USING (belief_id)
LEFT JOIN now successor ON successor.belief_id = b.superseded_by
LEFT JOIN topics ON topics.topic_id = b.topic_id
WHERE change IS NOT NULL
ORDER BY coalesce(b.valid_to, if(change = 'learned', b.valid_from, b.last_confirmed_at)) DESC, b.belief_id;
