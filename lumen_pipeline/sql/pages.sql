-- Queries about topics, pages and the profile.

-- name: select_topics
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

-- name: select_pages
-- The latest pages, or all their versions, of one topic or of all.
FROM syntheses
WHERE $topic::VARCHAR IS NULL OR topic_id = $topic OR topic_id IN (
    SELECT topic_id FROM topics WHERE lower(label) = lower($topic)
    UNION SELECT id FROM aliases WHERE old_id = $topic
)
QUALIFY $all_versions OR version = max(version) OVER (PARTITION BY topic_id)
ORDER BY path, version;

-- name: select_pages_of
-- The pages that these beliefs belong on.
SELECT arg_max(path, version) AS path
FROM syntheses
WHERE topic_id IN (SELECT page_id FROM page_beliefs WHERE belief_id IN (SELECT unnest($beliefs::VARCHAR[])))
GROUP BY topic_id
ORDER BY path;

-- name: select_profile
-- The ranked beliefs of some projects, and with '' the global ones, each with the latest firm statement that stands against it.
WITH rivals AS (
    SELECT pair.own AS belief_id, arg_max(statement, (valid_from, belief_id)) AS rival
    FROM (
        SELECT unnest([earlier_belief_id, later_belief_id]) AS own, unnest([later_belief_id, earlier_belief_id]) AS other
        FROM contradictions WHERE kind <> 'nuance' AND resolution IN ('open', 'held')
    ) AS pair JOIN beliefs ON beliefs.belief_id = pair.other AND sure AND state IN ('active', 'suspect', 'decayed')
    GROUP BY pair.own
)
SELECT coalesce(project_id, '') AS scope, b, section, rank, essential, on_profile, rival
FROM belief_sections JOIN beliefs b USING (belief_id) LEFT JOIN rivals USING (belief_id)
WHERE rank <= $limit AND list_contains($scopes::VARCHAR[], coalesce(project_id, ''))
ORDER BY rank;
