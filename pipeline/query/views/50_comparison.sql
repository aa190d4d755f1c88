-- Two submissions on the tasks that both solved, for each board.

CREATE MACRO comparison_tasks(a, b, strict := false, guarded := false) AS TABLE
WITH paired AS (
    SELECT
        language, task_id,
        avg(size) FILTER (submission = a) AS mean_net_a,
        avg(size) FILTER (submission = b) AS mean_net_b
    FROM _sized(strict, guarded)
    WHERE outcome = 'resolved' AND submission IN (a, b)
    GROUP BY language, task_id
    HAVING mean_net_a IS NOT NULL AND mean_net_b IS NOT NULL
),
gaps AS (SELECT language, _sum(abs(mean_net_a - mean_net_b)) AS total_gap FROM paired GROUP BY language)
SELECT
    language, task_id, mean_net_a, mean_net_b,
    mean_net_a - mean_net_b AS difference,
    _ratio(abs(difference), total_gap) AS weight
FROM paired JOIN gaps USING (language)
ORDER BY language, abs(difference) DESC, task_id;

CREATE MACRO comparison(a, b, strict := false, guarded := false) AS TABLE
WITH summed AS (
    SELECT
        language,
        count(*) AS shared_tasks,
        _ratio(_sum(t.mean_net_a), _sum(t.mean_net_b)) AS ratio,
        _sum(t.mean_net_a) / count(*) AS mean_net_a,
        _sum(t.mean_net_b) / count(*) AS mean_net_b,
        median(t.mean_net_a) AS median_net_a,
        median(t.mean_net_b) AS median_net_b,
        _sum(t.difference) / count(*) AS difference,
        count(*) FILTER (t.difference < 0) AS tasks_a_smaller,
        count(*) FILTER (t.difference > 0) AS tasks_b_smaller,
        _comparison_ranges(list(t.mean_net_a ORDER BY task_id), list(t.mean_net_b ORDER BY task_id)) AS ranges
    FROM comparison_tasks(a, b, strict, guarded) AS t
    GROUP BY language
)
SELECT
    a AS submission_a, b AS submission_b, language, shared_tasks, ratio, ranges.ratio_low, ranges.ratio_high,
    CASE
        WHEN ranges.difference_low IS NULL THEN 'too_few_tasks'
        WHEN ranges.difference_high < -1e-9 THEN 'a_adds_less'
        WHEN ranges.difference_low > 1e-9 THEN 'b_adds_less'
        ELSE 'no_clear_difference'
    END AS verdict,
    difference, ranges.difference_low, ranges.difference_high,
    mean_net_a, mean_net_b, median_net_a, median_net_b, tasks_a_smaller, tasks_b_smaller
FROM summed
ORDER BY language;
