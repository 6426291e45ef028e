-- Memory.pages.
FROM syntheses
WHERE $topic::VARCHAR IS NULL OR topic_id = $topic OR topic_id IN (
    SELECT topic_id FROM topics WHERE lower(label) = lower($topic)
    UNION SELECT id FROM aliases WHERE old_id = $topic
)
QUALIFY $all_versions OR version = max(version) OVER (PARTITION BY topic_id)
ORDER BY path, version;
