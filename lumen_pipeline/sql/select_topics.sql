-- Every topic with its sizes, the largest first.
SELECT t.topic_id, t.label, t.named_by_user,
       count(s.summary_id) AS summaries,
       (SELECT count(*) FROM beliefs b WHERE b.topic_id = t.topic_id) AS beliefs,
       max(s.said_at) AS last_said_at,
       (SELECT arg_max(p.path, p.version) FROM syntheses p WHERE p.topic_id = t.topic_id) AS page
FROM topics t
LEFT JOIN topic_members m USING (topic_id)
LEFT JOIN summaries s USING (summary_id)
GROUP BY t.topic_id, t.label, t.named_by_user
ORDER BY summaries DESC, lower(t.label), t.topic_id;
