-- Two submissions on the tasks that both solved, for each board. A side may also be (human), or (peers) of the other.
-- The private macros compare each of `firsts` with each of `seconds`, on one `board` or, if that is null, on all.

CREATE MACRO _paired_tasks(firsts, seconds, board, strict, guarded) AS TABLE
WITH
means AS MATERIALIZED (
    SELECT language, task_id, submission, avg(size) AS mean_net, dense_rank() OVER (ORDER BY task_id)::INTEGER AS task
    FROM _sized(strict, guarded)
    WHERE (outcome = 'resolved' OR submission = _human()) AND size IS NOT NULL AND language = coalesce(board, language)
        AND list_has_any(list_concat(firsts, seconds), [submission, _peers()])
    GROUP BY language, task_id, submission
),
with_peers AS MATERIALIZED (
    SELECT
        means.*, solvers - (ranked IS TRUE)::INTEGER AS peers, (total - if(ranked, mean_net, 0)) / peers AS peer_net
    FROM means LEFT JOIN submissions USING (submission) JOIN (
        SELECT language, task, count(*) AS solvers, _sum(mean_net) AS total
        FROM means JOIN submissions USING (submission)
        WHERE ranked AND list_contains(list_concat(firsts, seconds), _peers())
            AND _peers() NOT IN (SELECT submission FROM submissions)
        GROUP BY language, task
    ) USING (language, task)
    WHERE peers >= 3
)
SELECT *, mean_net_a - mean_net_b AS difference FROM (
    SELECT submission_a, submission_b, language, one.task_id, task, mean_net_a, mean_net_b
    FROM (FROM means WHERE list_contains(firsts, submission)) AS one(language, task_id, submission_a, mean_net_a)
    JOIN (FROM means WHERE list_contains(seconds, submission)) AS other(language, task_id, submission_b, mean_net_b)
    USING (language, task)
    UNION ALL
    SELECT submission, _peers(), language, task_id, task, mean_net, peer_net FROM with_peers
    WHERE list_contains(firsts, submission) AND list_contains(seconds, _peers())
    UNION ALL
    SELECT _peers(), submission, language, task_id, task, peer_net, mean_net FROM with_peers
    WHERE list_contains(firsts, _peers()) AND list_contains(seconds, submission)
);

CREATE MACRO _weighed_tasks(firsts, seconds, board, strict, guarded) AS TABLE
WITH
paired AS NOT MATERIALIZED (FROM _paired_tasks(firsts, seconds, board, strict, guarded)),
gaps AS (SELECT submission_a, submission_b, language, _sum(abs(difference)) AS total_gap FROM paired GROUP BY ALL)
SELECT paired.*, _ratio(abs(difference), total_gap) AS weight
FROM paired JOIN gaps USING (submission_a, submission_b, language);

CREATE MACRO _comparisons(firsts, seconds, board, strict, guarded) AS TABLE
WITH
summed AS MATERIALIZED (
    SELECT
        submission_a, submission_b, language,
        count(*) AS shared_tasks,
        _ratio(_sum(t.mean_net_a), _sum(t.mean_net_b)) AS ratio,
        _sum(t.mean_net_a) / count(*) AS mean_net_a,
        _sum(t.mean_net_b) / count(*) AS mean_net_b,
        median(t.mean_net_a) AS median_net_a,
        median(t.mean_net_b) AS median_net_b,
        _sum(t.difference) / count(*) AS difference,
        count(*) FILTER (t.difference < 0) AS tasks_a_smaller,
        count(*) FILTER (t.difference > 0) AS tasks_b_smaller,
        list({'task': task, 'a': t.mean_net_a, 'b': t.mean_net_b}) AS sizes
    FROM _paired_tasks(firsts, seconds, board, strict, guarded) AS t
    GROUP BY submission_a, submission_b, language
    ORDER BY shared_tasks DESC -- only for speed: neighbours with as many tasks share their draws
),
resampled AS MATERIALIZED (SELECT * EXCLUDE (sizes), _comparison_ranges(sizes) AS ranges FROM summed)
SELECT
    submission_a, submission_b, language, shared_tasks, ratio, ranges.ratio_low, ranges.ratio_high,
    CASE
        WHEN ranges.difference_low IS NULL THEN 'too_few_tasks'
        WHEN ranges.difference_high < -1e-9 THEN 'a_adds_less'
        WHEN ranges.difference_low > 1e-9 THEN 'b_adds_less'
        ELSE 'no_clear_difference'
    END AS verdict,
    difference, ranges.difference_low, ranges.difference_high,
    mean_net_a, mean_net_b, median_net_a, median_net_b, tasks_a_smaller, tasks_b_smaller
FROM resampled;

CREATE MACRO comparison_tasks(a, b, strict := false, guarded := false) AS TABLE
SELECT * EXCLUDE (submission_a, submission_b, task) FROM _weighed_tasks([a], [b], NULL, strict, guarded)
ORDER BY language, abs(difference) DESC, task_id;

CREATE MACRO comparison(a, b, strict := false, guarded := false) AS TABLE
FROM _comparisons([a], [b], NULL, strict, guarded) ORDER BY language;
