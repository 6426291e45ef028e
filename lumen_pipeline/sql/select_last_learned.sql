-- When the newest belief was first said.
SELECT max(valid_from) AS "at" FROM beliefs;
