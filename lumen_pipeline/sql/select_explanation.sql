-- One belief with all that bears on it.
WITH now AS (FROM beliefs_known_at($known::TIMESTAMP, $clock::TIMESTAMP)),
brief AS (SELECT belief_id, struct_pack(belief_id, statement, state, confidence) AS belief FROM now)
SELECT b.*,
    (SELECT label FROM topics t WHERE t.topic_id = b.topic_id) AS topic,
    (SELECT struct_pack(policy := decay_policy, days := decay_days, amount := decay_amount)
     FROM belief_history WHERE belief_id = $id AND known_to IS NULL) AS decay,
    (SELECT coalesce(list(
        struct_pack(quote, speaker, said_at, origin, message_key, conversation_id, message_id,
                    withdrawn := coalesce(state <> 'standing', false))
        ORDER BY said_at, position, quote_start), [])
     FROM claims LEFT JOIN records ON record_id = message_key WHERE belief_id = $id) AS quotes,
    (SELECT coalesce(list(
        struct_pack(source_id, source_kind, content := coalesce(r.content, s.statement, m.text),
                    state := coalesce(r.state, s.state, 'standing'))
        ORDER BY source_id), [])
     FROM (FROM derivations WHERE belief_id = $id AND source_id NOT IN (SELECT message_key FROM claims WHERE belief_id = $id)) d
     LEFT JOIN records r ON r.record_id = source_id
     LEFT JOIN now s ON s.belief_id = source_id
     LEFT JOIN (SELECT message_key, text FROM messages) m ON m.message_key = source_id) AS sources,
    (SELECT coalesce(list(belief ORDER BY belief_id), []) FROM derivations JOIN brief USING (belief_id)
     WHERE source_id = $id) AS dependants,
    (SELECT belief FROM brief WHERE brief.belief_id = b.superseded_by) AS successor,
    (SELECT coalesce(list(struct_pack(other := belief, kind, resolution) ORDER BY belief_id), [])
     FROM contradictions JOIN brief ON belief_id = if(earlier_belief_id = $id, later_belief_id, earlier_belief_id)
     WHERE $id IN (earlier_belief_id, later_belief_id)) AS contradictions,
    (SELECT list(struct_pack("at" := known_from, statement, confidence := fresh_confidence, witnesses) ORDER BY known_from)
     FROM belief_history WHERE belief_id = $id) AS history
FROM now b WHERE belief_id = $id;
