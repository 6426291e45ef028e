-- The rules of beliefs/confidence.py, so that the store can answer for any time with no Python. A test holds the two equal.

CREATE MACRO decayed_confidence(confidence, policy, days, amount, age_days) AS
CASE policy
    WHEN 'exponential' THEN confidence * pow(0.5, age_days / days)
    WHEN 'linear' THEN greatest(0, confidence - amount * age_days)
    WHEN 'step' THEN CASE WHEN age_days >= days THEN least(confidence, amount) ELSE confidence END
    ELSE confidence
END;
COMMENT ON MACRO decayed_confidence IS 'What is left of a confidence at an age, under a decay policy.';

CREATE MACRO confidence_band(confidence) AS
CASE WHEN confidence >= 0.8 THEN 'HIGH' WHEN confidence >= 0.5 THEN 'MED' WHEN confidence >= 0.2 THEN 'LOW' ELSE 'decayed' END;
COMMENT ON MACRO confidence_band IS 'HIGH, MED, LOW or decayed.';

-- The text form tells a bare date from midnight, whether t is a string, a DATE or a TIMESTAMP.
-- A time with no offset is UTC whatever the session's zone, so only one with an offset goes through TIMESTAMPTZ.
CREATE MACRO utc_moment(t) AS
CASE
    WHEN NOT contains(t::VARCHAR, ':') THEN t::VARCHAR::DATE + INTERVAL 1 DAY - INTERVAL 1 MICROSECOND
    WHEN regexp_matches(t::VARCHAR, ':.*[+-]\d') THEN make_timestamp(epoch_us(t::VARCHAR::TIMESTAMPTZ))
    ELSE t::VARCHAR::TIMESTAMP
END;
COMMENT ON MACRO utc_moment IS 'A date or time as a UTC TIMESTAMP. A bare date means the end of that day.';

-- It has no WITH clause: DuckDB 1.4 loses one when it reads a macro that a later version saved.
CREATE MACRO beliefs_known_at(known, clock) AS TABLE
SELECT belief_id, subject, statement, kind, origin,
       CASE
           WHEN withdrawn IS NOT NULL THEN withdrawn
           WHEN superseded_by IS NOT NULL THEN 'superseded'
           WHEN doubt IS NOT NULL OR clock >= stale_from THEN 'suspect'
           WHEN confidence_band(confidence) = 'decayed' THEN 'decayed'
           ELSE 'active'
       END AS state,
       frame, confidence, confidence_band(confidence) AS band, entrenchment, witnesses,
       valid_from, valid_to, last_confirmed_at, superseded_by, topic_id,
       CASE WHEN coalesce(withdrawn, superseded_by) IS NULL
            THEN coalesce(doubt, CASE WHEN clock >= stale_from THEN 'stale' END) END AS doubt,
       sure, entity_id, written_subject
FROM (
    SELECT *, decayed_confidence(
        fresh_confidence, decay_policy, decay_days, decay_amount,
        greatest(0, epoch_us(clock) - epoch_us(last_confirmed_at)) / 86400e6
    ) AS confidence
    FROM belief_history
    WHERE known_from <= known AND (known_to IS NULL OR known < known_to)
);
COMMENT ON MACRO TABLE beliefs_known_at IS 'The beliefs that the evidence said by `known` supports, decayed to `clock`. Both are TIMESTAMPs.';

CREATE MACRO beliefs_as_of(t) AS TABLE FROM beliefs_known_at(utc_moment(t), utc_moment(t));
COMMENT ON MACRO TABLE beliefs_as_of IS 'The beliefs as they stood at t: from the evidence said by then, decayed to then.';
