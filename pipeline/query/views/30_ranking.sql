-- The ranking of each board. docs/ranking.md defines every figure.

-- Ratios are compared as they are printed.
CREATE MACRO _as_printed(ratio) AS printf('%.3f', ratio)::DOUBLE;

-- One row for each submission and board: the figures that need no peer.
CREATE MACRO _entrants(strict, guarded) AS TABLE
WITH
sized AS MATERIALIZED (FROM _sized(strict, guarded)),
board_sizes AS (SELECT language, count(DISTINCT task_id) AS board_tasks FROM sized GROUP BY language),
counted AS (
    SELECT
        language, submission,
        count(*) AS attempts,
        count(DISTINCT task_id) AS tasks_listed,
        count(DISTINCT task_id) FILTER (is_tried) AS tasks_tried,
        count(*) FILTER (is_tried) AS attempts_tried,
        sum(count(*) FILTER (outcome <> 'unknown')) OVER (PARTITION BY submission) > 0
            OR submission IN (FROM _lists_resolved) AS has_verdicts,
        count(*) FILTER (outcome = 'resolved') AS solved_attempts,
        count(size) FILTER (outcome = 'resolved') AS measured_solved_attempts,
        count(size) AS measured_attempts,
        sum(size) FILTER (outcome = 'resolved') / nullif(measured_solved_attempts, 0) AS mean_net_solved,
        median(size) FILTER (outcome = 'resolved') AS median_net_solved,
        sum(size) / nullif(measured_attempts, 0) AS mean_net_measured,
        median(size) AS median_net_measured,
        count(*) FILTER (isfinite(cost_usd)) AS attempts_with_cost,
        _sum(if(isfinite(cost_usd), cost_usd, 0)) / nullif(attempts_with_cost, 0) AS mean_cost_usd
    FROM sized
    GROUP BY language, submission
)
SELECT
    counted.* REPLACE (greatest(solved_attempts, published.resolved) AS solved_attempts),
    submission_number, label, harness, ranked, board_tasks,
    measured_solved_attempts * 10 < greatest(solved_attempts, published.resolved) * 9 AS low_coverage,
    tasks_tried * 10 < board_tasks * 9 AS is_partial,
    CASE
        WHEN published.attempts > 0 THEN published.resolved / published.attempts
        WHEN has_verdicts THEN solved_attempts / (counted.attempts + board_tasks - tasks_listed)
    END AS solve_rate,
    CASE WHEN has_verdicts THEN solved_attempts / nullif(attempts_tried, 0) END AS solve_rate_tried
FROM counted
JOIN _numbered_submissions USING (submission)
JOIN board_sizes USING (language)
LEFT JOIN _published_rates AS published USING (submission, language);

-- How the ratio moves without each part. `parts` has language, submission, part, own and base.
CREATE MACRO _without_each(parts, sums) AS TABLE
SELECT
    language, submission, min(rest) AS low, max(rest) AS high,
    arg_min(part, (-round(abs(rest - ratio), 9), part)) AS pivotal
FROM (
    SELECT language, submission, part, ratio, _ratio(own_sum - own, round(base_sum - base, 7)) AS rest
    FROM query_table(parts) JOIN query_table(sums) USING (language, submission)
)
WHERE rest IS NOT NULL AND ratio IS NOT NULL
GROUP BY language, submission;

CREATE MACRO ranking_with(
    baseline := 'peers', min_peers := 3, min_tasks := 0, strict := false, guarded := false, like_upstream := false
) AS TABLE
WITH
cells AS MATERIALIZED (FROM _cells(baseline, min_peers, strict OR like_upstream, guarded, like_upstream)),
entrants AS MATERIALIZED (FROM _entrants(strict OR like_upstream, guarded)),
by_task AS (SELECT language, submission, task_id AS part, own, base FROM cells WHERE shared),
by_repo AS (
    SELECT language, submission, repo AS part, _sum(own) AS own, _sum(base) AS base
    FROM cells WHERE shared AND repo <> ''
    GROUP BY language, submission, repo
),
sums AS MATERIALIZED (
    SELECT
        language, submission,
        count(*) AS shared_tasks,
        _sum(own) AS own_sum,
        _sum(base) AS base_sum,
        _ratio(own_sum, base_sum) AS ratio,
        _ratio(max(base), base_sum) AS largest_task_share,
        _ratio(max(abs(own - base)), base_sum) AS largest_task_gap,
        median(_ratio(own, base_median)) AS median_task_ratio,
        _ratio(_sum(own_complexity), _sum(base_complexity)) AS complexity_ratio
    FROM cells WHERE shared
    GROUP BY language, submission
),
whatever_the_baseline AS (
    SELECT
        language, submission,
        _ratio(_sum(if(human_net IS NULL, 0, own)), _sum(coalesce(human_net, 0))) AS human_ratio,
        count(*) FILTER (has_peers) AS peer_tasks
    FROM cells GROUP BY language, submission
),
-- The stated harness that more ranked submissions use than any other. One user makes it usual only on a board of one.
harness_counts AS (
    SELECT language, harness, count(harness) AS users FROM entrants WHERE ranked GROUP BY language, harness
    QUALIFY users = max(users) OVER (PARTITION BY language)
        AND users >= least(2, sum(count(*)) OVER (PARTITION BY language))
),
usual AS (SELECT language, min(harness) AS usual_harness FROM harness_counts GROUP BY language HAVING count(*) = 1),
placed AS MATERIALIZED (
    SELECT
        *,
        coalesce(if(like_upstream, peer_tasks, shared_tasks), 0) < least(15, board_tasks / 2) AS few_tasks,
        ranked AND ratio IS NOT NULL AND shared_tasks >= min_tasks AND NOT (like_upstream AND few_tasks) AS has_rank,
        row_number() OVER (
            PARTITION BY language ORDER BY _as_printed(ratio) NULLS LAST, mean_net_solved NULLS LAST, submission
        ) AS place
    FROM entrants LEFT JOIN sums USING (language, submission) LEFT JOIN whatever_the_baseline USING (language, submission)
),
-- Only cells of several attempts list them: a list for every cell is slow on a large board.
repeated AS (
    SELECT language, {'submission': submission_number, 'task': task_number, 'size': size} AS repeat
    FROM _sized(strict OR like_upstream, guarded) JOIN cells USING (language, submission, task_id)
    WHERE eligible_attempts > 1 AND size IS NOT NULL AND outcome = 'resolved'
),
-- One aggregate gathers the three lists, as a join would copy them.
resampled AS (
    SELECT language, unnest(_board_statistics(
        list(cell) FILTER (cell IS NOT NULL),
        coalesce(list(repeat) FILTER (repeat IS NOT NULL), []),
        coalesce(list(contender) FILTER (contender IS NOT NULL), []),
        any_value(strict OR like_upstream)
    ), recursive := true)
    FROM (
        SELECT language, {
            'submission': submission_number::INTEGER,
            'task': task_number::INTEGER,
            'is_peer': ranked AND NOT by_human,
            'shared': shared,
            'peers': if(by_human, 0, peers)::INTEGER,
            'own': own,
            'baseline': base,
            'own_complexity': own_complexity,
            'baseline_complexity': base_complexity,
            'attempts': eligible_attempts::INTEGER
        } AS cell
        FROM cells
        UNION ALL BY NAME FROM repeated
        UNION ALL BY NAME SELECT language, submission_number AS contender FROM placed WHERE has_rank
    )
    GROUP BY language
),
-- Spearman's correlation is Pearson's on ranks, with ties sharing the mean of theirs.
correlated AS (
    SELECT language, nullif(round(corr(by_ratio, by_rate), 9), 'nan'::DOUBLE) AS solve_rate_correlation
    FROM (
        SELECT
            language,
            rank() OVER (PARTITION BY language ORDER BY ratio)
                + (count(*) OVER (PARTITION BY language, ratio) - 1) / 2 AS by_ratio,
            rank() OVER (PARTITION BY language ORDER BY solve_rate)
                + (count(*) OVER (PARTITION BY language, solve_rate) - 1) / 2 AS by_rate
        FROM placed WHERE has_rank AND NOT is_partial
    )
    GROUP BY language HAVING count(*) >= 3
),
with_ranks AS (
    SELECT *, CASE WHEN has_rank THEN
        rank() OVER (PARTITION BY language, has_rank ORDER BY if(like_upstream, _as_printed(ratio), place))
    END AS rank
    FROM placed
)
SELECT
    rank, submission, label, language, ratio, ratio_low, ratio_high,
    least(resampled.rank_low, rank) AS rank_low,
    greatest(resampled.rank_high, rank) AS rank_high,
    coalesce(shared_tasks, 0) AS shared_tasks,
    solve_rate, mean_net_solved, median_net_solved, mean_net_measured, median_net_measured,
    list_filter([
        if(few_tasks, 'few_tasks', NULL),
        if(low_coverage, 'low_coverage', NULL),
        if(harness IS NOT NULL AND harness IS DISTINCT FROM usual_harness, 'other_harness', NULL),
        if(round(greatest(largest_task_share, largest_task_gap), 9) > 0.25, 'one_task', NULL),
        if(is_partial, 'partial', NULL),
        if(duplicate_of IS NOT NULL, 'duplicate', NULL),
        if(copies_reference, 'copies_reference', NULL),
        if(submission IN (FROM _imported WHERE (SELECT kind = 'merge' FROM run)), 'imported', NULL)
    ], lambda caveat: caveat IS NOT NULL) AS caveats,
    ranked, harness, attempts, solved_attempts, measured_solved_attempts, measured_attempts,
    median_task_ratio, complexity_ratio, complexity_low, complexity_high, human_ratio,
    mean_cost_usd, attempts_with_cost, largest_task_share,
    without_task.low AS without_task_low, without_task.high AS without_task_high, without_task.pivotal AS pivotal_task,
    without_repo.low AS without_repo_low, without_repo.high AS without_repo_high, without_repo.pivotal AS pivotal_repo,
    without_peer_low, without_peer_high, pivotal_peer,
    board_tasks, usual_harness, solve_rate_correlation,
    if(language IN (FROM _human_boards(baseline, like_upstream)), 'human', 'peers') AS ranked_against,
    coalesce(peer_tasks, 0) AS peer_tasks,
    largest_task_gap, tasks_tried, solve_rate_tried, duplicate_of, judged_tasks, copied_tasks
FROM with_ranks
LEFT JOIN resampled USING (language, submission_number)
LEFT JOIN (
    SELECT submission_number AS pivotal_peer_number, submission AS pivotal_peer FROM _numbered_submissions
) USING (pivotal_peer_number)
LEFT JOIN _duplicates USING (language, submission)
LEFT JOIN _copy_counts USING (language, submission)
LEFT JOIN _without_each('by_task', 'sums') AS without_task USING (language, submission)
LEFT JOIN _without_each('by_repo', 'sums') AS without_repo USING (language, submission)
LEFT JOIN usual USING (language)
LEFT JOIN correlated USING (language)
ORDER BY language, place;

CREATE VIEW ranking WITH (DEFER_BINDING) AS FROM ranking_with();

CREATE VIEW boards WITH (DEFER_BINDING) AS
SELECT
    language, board_tasks AS tasks, count(*) AS submissions, count(rank) AS ranked_submissions,
    usual_harness, solve_rate_correlation
FROM ranking GROUP BY ALL ORDER BY language;
