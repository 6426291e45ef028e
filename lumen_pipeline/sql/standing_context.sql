-- The beliefs for context.md, the most needed first. The largest topic must not fill it, so each belief counts for
-- less than the one before it in its topic. Nothing here depends on the exact confidence, which changes daily.
WITH rivals AS (
    SELECT pair.own AS belief_id, arg_max(statement, (valid_from, belief_id)) AS rival
    FROM (
        SELECT unnest([earlier_belief_id, later_belief_id]) AS own, unnest([later_belief_id, earlier_belief_id]) AS other
        FROM contradictions WHERE kind <> 'nuance' AND resolution IN ('open', 'held')
    ) AS pair JOIN beliefs ON beliefs.belief_id = pair.other AND sure AND state IN ('active', 'suspect', 'decayed')
    GROUP BY pair.own
),
weighed AS (
    SELECT *,
           (1 + ln(greatest(witnesses, 1)))
           * CASE frame WHEN 'permanent' THEN 3 WHEN 'preference' THEN 2.5 WHEN 'event' THEN 0.5 WHEN 'plan' THEN 1 ELSE 2 END
           * CASE band WHEN 'HIGH' THEN 1.5 WHEN 'MED' THEN 1 ELSE 0.4 END
           * CASE origin WHEN 'declared' THEN 2 ELSE 1 END AS worth
    FROM beliefs WHERE state = 'active' AND sure AND origin <> 'inferred'
)
SELECT weighed.* EXCLUDE (worth), label, rival
FROM weighed LEFT JOIN topics USING (topic_id) LEFT JOIN rivals USING (belief_id)
ORDER BY worth / sqrt(row_number() OVER (PARTITION BY topic_id ORDER BY worth DESC, last_confirmed_at DESC, belief_id)) DESC,
         last_confirmed_at DESC, belief_id
LIMIT 100;
