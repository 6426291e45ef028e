-- The pages that these beliefs belong on.
SELECT arg_max(path, version) AS path
FROM syntheses
WHERE topic_id IN (SELECT coalesce(topic_id, 'unsorted') FROM beliefs WHERE belief_id IN (SELECT unnest($beliefs::VARCHAR[])))
GROUP BY topic_id
ORDER BY path;
