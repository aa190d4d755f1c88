-- For each author of a history: its changes and their net units, thinned evenly by size where there are too many.
WITH sorted AS (
    SELECT submission, list({'task_id': task_id, 'net_units': net_units} ORDER BY net_units, task_id) AS sizes
    FROM attempts WHERE net_units IS NOT NULL AND language = $language
    GROUP BY submission
)
SELECT
    submission,
    CASE
        WHEN len(sizes) <= $most THEN sizes
        ELSE list_select(sizes, list_transform(range($most), lambda step: 1 + step * (len(sizes) - 1) // ($most - 1)))
    END AS sizes
FROM sorted
ORDER BY submission
