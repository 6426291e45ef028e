-- All that `lumen report` shows. It is one query, so that a store published meanwhile cannot be mixed in.
WITH clock AS (SELECT as_of FROM store_info),
shown AS (FROM claims WHERE belief_id IS NOT NULL),
passages AS (
    SELECT claim_id, title, m.message_id,
           substring(text, greatest(0, quote_start - $margin) + 1, least(quote_start, $margin)) AS before,
           substring(text, quote_end + 1, $margin) AS after,
           quote_start > $margin AS cut_before, length(text) > quote_end + $margin AS cut_after
    FROM shown JOIN messages m USING (message_key)
),
samples AS (
    SELECT h.*, step,
           epoch(known_from) + (epoch(coalesce(known_to, greatest(as_of, known_from))) - epoch(known_from)) * step / 10 AS second
    FROM belief_history h, clock, range(11) steps(step)
    WHERE superseded_by IS NULL AND (decay_policy <> 'none' OR step IN (0, 10))
),
curves AS (
    SELECT belief_id, list([
        floor(second),
        round(decayed_confidence(
            fresh_confidence, decay_policy, decay_days, decay_amount, greatest(0, second - epoch(last_confirmed_at)) / 86400
        ), 3)
    ] ORDER BY known_from, step) AS points
    FROM samples GROUP BY belief_id
),
-- The first percentile, since one message dated 1970 would flatten the chart.
span AS (SELECT epoch_us(quantile_disc(known_from, 0.01)) AS first FROM belief_history),
moments AS (
    SELECT make_timestamp(first + ((epoch_us(as_of) - first)::HUGEINT * step // 60)::BIGINT) AS moment
    FROM span, clock, range(61) steps(step) WHERE first < epoch_us(as_of)
),
bands AS (
    SELECT floor(epoch(moment))::BIGINT AS second,
           [countif(band = 'HIGH'), countif(band = 'MED'), countif(band = 'LOW'), countif(band = 'decayed')]::INT[] AS counts
    FROM moments, beliefs_known_at(moment, moment)
    WHERE state NOT IN ('superseded', 'disputed', 'contracted')
    GROUP BY moment
)
SELECT
    (FROM clock) AS as_of,
    (SELECT count(DISTINCT conversation_key) FROM messages) AS conversations,
    (SELECT coalesce(list(t ORDER BY topic_id), []) FROM topics t) AS topics,
    (SELECT coalesce(list(e ORDER BY topic_a, topic_b), []) FROM topic_edges e) AS edges,
    (SELECT coalesce(list(b ORDER BY belief_id), []) FROM beliefs b) AS beliefs,
    (SELECT coalesce(list(c ORDER BY claim_id), []) FROM shown c) AS claims,
    (SELECT coalesce(list(c), []) FROM contradictions c) AS contradictions,
    (SELECT coalesce(list(p), []) FROM passages p) AS passages,
    (SELECT coalesce(list(c), []) FROM curves c) AS curves,
    (SELECT coalesce(list(b ORDER BY second), []) FROM bands b) AS bands;
