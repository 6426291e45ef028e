-- The latest briefs of the topics in the JSON list `$topics`, in its order, and then of those linked to the first.
WITH asked AS (SELECT unnest($topics::JSON::VARCHAR[]) AS topic_id, generate_subscripts($topics::JSON::VARCHAR[], 1) AS place),
linked AS (
    SELECT CASE topic_id WHEN topic_a THEN topic_b ELSE topic_a END AS topic_id, weight
    FROM topic_edges JOIN asked ON place = 1 AND topic_id IN (topic_a, topic_b)
)
SELECT label, brief, place IS NULL AS is_linked
FROM syntheses JOIN topics USING (topic_id) LEFT JOIN asked USING (topic_id) LEFT JOIN linked USING (topic_id)
WHERE place IS NOT NULL OR weight IS NOT NULL
QUALIFY version = max(version) OVER (PARTITION BY topic_id)
ORDER BY place NULLS LAST, weight DESC, topic_id;
