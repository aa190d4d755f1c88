-- For each author and language of a history: its changes' net units, thinned evenly by size where there are too many.
WITH sorted AS (
    SELECT submission, language, list_sort(list(net_units)) AS sizes
    FROM attempts WHERE net_units IS NOT NULL
    GROUP BY submission, language
)
SELECT
    submission, language,
    CASE
        WHEN len(sizes) <= $most THEN sizes
        ELSE list_select(sizes, list_transform(range($most), lambda step: 1 + step * (len(sizes) - 1) // ($most - 1)))
    END AS sizes
FROM sorted
ORDER BY language, submission
