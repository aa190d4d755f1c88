-- The ranking over all boards. It averages ratios: units are never added across languages.

CREATE MACRO _across_languages(board_rows, share_ranks := false) AS TABLE
WITH
entries AS MATERIALIZED (FROM query_table(board_rows)),
-- A board on which nothing could be measured is held against nobody.
live_boards AS (
    SELECT language, count(ratio) > 0 AS has_ratios
    FROM entries WHERE ranked GROUP BY language HAVING sum(measured_solved_attempts) > 0
),
gaps AS (
    SELECT submission, list(language ORDER BY language) AS missing_languages
    FROM (SELECT DISTINCT submission FROM entries) CROSS JOIN live_boards LEFT JOIN entries USING (submission, language)
    WHERE label IS NULL OR has_ratios AND ratio IS NULL
    GROUP BY submission
),
weighted AS (
    SELECT
        submission,
        _sum(ratio * shared_tasks) / sum(shared_tasks) AS ratio,
        sum(shared_tasks)::BIGINT AS shared_tasks,
        list(language ORDER BY language) AS languages,
        list_sort(list_distinct(flatten(list(caveats)))) AS caveats
    FROM entries WHERE entries.ratio IS NOT NULL
    GROUP BY submission
),
combined AS (
    SELECT
        *,
        missing_languages IS NOT NULL AS partial,
        ranked AND ratio IS NOT NULL AND NOT partial AND ranked_on_every_board AS has_rank,
        row_number() OVER (ORDER BY _as_printed(ratio) NULLS LAST, submission) AS place
    FROM (
        SELECT submission, label, ranked, count(rank) = count(ratio) AS ranked_on_every_board FROM entries GROUP BY ALL
    )
    LEFT JOIN weighted USING (submission)
    LEFT JOIN gaps USING (submission)
)
SELECT
    CASE WHEN has_rank THEN
        rank() OVER (PARTITION BY has_rank ORDER BY if(share_ranks, _as_printed(ratio), place))
    END AS rank,
    submission, label, 'all' AS language, ratio,
    coalesce(shared_tasks, 0) AS shared_tasks,
    coalesce(caveats, []) AS caveats,
    ranked, partial,
    coalesce(languages, []) AS languages,
    coalesce(missing_languages, []) AS missing_languages
FROM combined
ORDER BY place;

CREATE MACRO all_languages_with(
    baseline := 'peers', min_peers := 3, min_tasks := 0, strict := false, guarded := false, like_upstream := false
) AS TABLE
WITH each_board AS (FROM ranking_with(baseline, min_peers, min_tasks, strict, guarded, like_upstream))
FROM _across_languages('each_board', like_upstream);

CREATE VIEW all_languages WITH (DEFER_BINDING) AS FROM all_languages_with();
