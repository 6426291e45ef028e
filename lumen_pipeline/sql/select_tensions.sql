-- Pairs of held beliefs that cannot both be true, each side with its latest quote, the older side first.
WITH sides AS (
    SELECT belief_id, valid_from,
           struct_pack(belief_id, statement, confidence, valid_from, last_confirmed_at, quote) AS side
    FROM beliefs_known_at($known::TIMESTAMP, $clock::TIMESTAMP)
    LEFT JOIN (SELECT belief_id, arg_max(quote, (said_at, claim_id)) AS quote FROM claims GROUP BY ALL) USING (belief_id)
    WHERE state NOT IN ('superseded', 'disputed', 'contracted')
)
SELECT if(a.valid_from <= b.valid_from, a.side, b.side) AS earlier,
       if(a.valid_from <= b.valid_from, b.side, a.side) AS later,
       kind, resolution
FROM contradictions
JOIN sides a ON a.belief_id = earlier_belief_id
JOIN sides b ON b.belief_id = later_belief_id
WHERE kind <> 'nuance' AND (resolution = 'open' OR ($held AND resolution = 'held'))
ORDER BY greatest(a.valid_from, b.valid_from) DESC, a.belief_id, b.belief_id;
