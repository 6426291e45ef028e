-- A belief, if there is one, whose band or state at `$clock` is no longer the published one.
SELECT belief_id
FROM beliefs JOIN beliefs_known_at('infinity'::TIMESTAMP, $clock::TIMESTAMP) AS faded USING (belief_id)
WHERE beliefs.band <> faded.band OR beliefs.state <> faded.state
LIMIT 1;
