-- The beliefs that a name fits: by id, else by a former id, else by the start of either.
WITH names(name, belief_id) AS (
    SELECT belief_id, belief_id FROM beliefs
    UNION ALL SELECT old_id, belief_id FROM aliases JOIN beliefs ON id = belief_id
)
SELECT DISTINCT belief_id FROM names
WHERE starts_with(name, $name)
QUALIFY rank() OVER (ORDER BY name <> $name, name <> belief_id) = 1
ORDER BY belief_id;
