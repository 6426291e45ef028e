-- Queries for reflection.

-- name: select_evidence_mark
-- Changes when a message or a belief comes or goes, or a belief is retired. Decay alone leaves it as it is.
SELECT
    (SELECT bit_xor(hash(message_key, length(text))) FROM messages) AS messages,
    (SELECT bit_xor(hash(belief_id, state IN ('superseded', 'disputed', 'contracted'))) FROM beliefs) AS beliefs;

-- name: select_private_names
-- The names that mark a question as one about the user's own life: who speaks, what beliefs are about, and whoever
-- is named after a word such as "sister" or "manager".
WITH said AS (
    SELECT text FROM messages WHERE role <> 'assistant'
    UNION ALL
    SELECT statement FROM beliefs
)
SELECT DISTINCT speaker AS name, 'speaker' AS kind FROM messages WHERE role = 'user' AND speaker IS NOT NULL
UNION
SELECT subject, 'subject' FROM beliefs WHERE subject IS NOT NULL
UNION
SELECT
    unnest(regexp_extract_all(
        text,
        '(?i)(?:\b(?:my|our|his|her|their)|[''’]s) (?:\w+ )?'
        || '(?:wife|husband|partner|spouse|fianc\pL+|(?:girl|boy)?friend|ex|mum|mom|mother|dad|father|sister|brother'
        || '|son|daughter|kid|child|baby|grand\w+|aunt|uncle|cousin|niece|nephew|(?:flat|room|house|team)mate'
        || '|neighbou?r|colleague|coworker|boss|manager|landlord|doctor|therapist|dentist|teacher|tutor|dog|cat)'
        || '(?:-in-law)?(?:[''’]s name is| is called| is named| called| named)?[ ,(]+(?:dr\.? )?(\pL{2,})',
        1
    )),
    'relation'
FROM said;
