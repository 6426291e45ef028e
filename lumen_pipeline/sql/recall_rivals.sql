-- The beliefs that each belief is in open tension with.
SELECT unnest([earlier_belief_id, later_belief_id]) AS key, unnest([later_belief_id, earlier_belief_id]) AS value
FROM contradictions
WHERE kind <> 'nuance' AND resolution IN ('open', 'held')
ORDER BY value;
