-- From attempts to one mean for each submission and task, and the value that it is compared with.

-- Threads add doubles in any order, which changes the last digits. Whole parts, and fractions as integers, add exactly.
-- Null if any value is.
CREATE MACRO _sum(x) AS
CASE WHEN count(x) = count(*) THEN sum(floor(x)) + sum(((x - floor(x)) * 2 ** 62)::BIGINT) / 2 ** 62 END;

-- A sum of means that should be 0 can come out just above it.
CREATE MACRO _ratio(own, base) AS CASE WHEN base > 1e-9 THEN own / base END;

-- `wanted` is inside the query, so that a ranking that is not guarded reads nothing for it.
CREATE MACRO _has_flags(wanted := true) AS
EXISTS (FROM _stored WHERE wanted AND (net_units_guarded IS NOT NULL OR len(flags) > 0));

-- `size` is what the variant counts, and null for an attempt that it leaves out.
CREATE MACRO _sized(strict, guarded) AS TABLE
SELECT
    language, submission, task_id, attempt, repo, outcome, complexity_delta, cost_usd,
    status <> 'missing_patch' OR outcome <> 'unknown' AS is_tried,
    CASE
        WHEN status <> 'measured' THEN NULL
        WHEN submission = _human() THEN if(guarded, net_units_guarded, net_units)
        WHEN strict AND NOT list_has_all(['final_newline', 'offset'], repairs) THEN NULL
        WHEN NOT strict AND outcome = 'resolved' AND _is_empty(patch_sha256, touched_files, churn) THEN NULL
        WHEN guarded AND list_contains(flags, 'hardcoded_test_input') THEN NULL
        ELSE if(guarded, net_units_guarded, net_units)
    END AS size
FROM _stored
WHERE (SELECT kind <> 'history' FROM run)
    AND if(NOT guarded OR _has_flags(guarded), true, error('this run has no flags to guard with'));

CREATE VIEW _numbered_submissions AS
SELECT *, row_number() OVER (ORDER BY submission) AS submission_number FROM submissions;

-- The median of sorted values with `own`, which is one of them, left out. `middle` is their middle two or three.
CREATE MACRO _median_without(own, middle) AS
(if(own > middle[1], middle[1], middle[2]) + if(own > middle[-2], middle[-2], middle[-1])) / 2;

-- The boards that are ranked against their reference patches.
CREATE MACRO _human_boards(baseline, like_upstream) AS TABLE
SELECT DISTINCT language FROM _stored
WHERE CASE baseline
    WHEN 'human' THEN true
    WHEN 'peers' THEN like_upstream AND submission = _human() AND status = 'measured'
    ELSE error('baseline must be ''peers'' or ''human''')
END;

CREATE MACRO _cells(baseline, min_peers, strict, guarded, like_upstream := false) AS TABLE
WITH
means AS MATERIALIZED (
    SELECT
        language, submission, task_id,
        min(repo) AS repo,
        count(*) AS eligible_attempts,
        sum(size) / count(*) AS own,
        CASE WHEN count(complexity_delta) = count(*) THEN sum(complexity_delta) / count(*) END AS own_complexity
    FROM _sized(strict, guarded)
    WHERE size IS NOT NULL AND (outcome = 'resolved' OR submission = _human())
    GROUP BY language, submission, task_id
),
totals AS (
    SELECT
        language, task_id,
        row_number() OVER (ORDER BY language, task_id) AS task_number,
        count(*) FILTER (ranked) AS solvers,
        _sum(if(ranked, own, 0)) AS total,
        _sum(if(ranked, own_complexity, 0)) AS total_complexity,
        median(own) FILTER (ranked) AS solvers_median,
        list_sort(list(own) FILTER (ranked))[solvers // 2 : (solvers + 1) // 2 + 1] AS middle,
        min(own) FILTER (submission = _human()) AS human_net,
        min(own_complexity) FILTER (submission = _human()) AS human_complexity
    FROM means LEFT JOIN submissions USING (submission)
    GROUP BY language, task_id
),
compared AS (
    SELECT
        means.*, ranked, submission_number, task_number, human_net, human_complexity,
        solvers - ranked::INTEGER AS peers,
        (total - if(ranked, own, 0)) / nullif(peers, 0) AS peer_net,
        (total_complexity - if(ranked, own_complexity, 0)) / nullif(peers, 0) AS peer_complexity,
        CASE WHEN peers > 0 THEN if(ranked, _median_without(own, middle), solvers_median) END AS peer_median,
        peers >= greatest(min_peers, 1) AS has_peers,
        language IN (FROM _human_boards(baseline, like_upstream)) AS by_human
    FROM means JOIN _numbered_submissions USING (submission) LEFT JOIN totals USING (language, task_id)
)
SELECT
    *,
    if(by_human, human_net IS NOT NULL, has_peers) AS shared,
    if(by_human, human_net, peer_net) AS base,
    if(by_human, human_net, peer_median) AS base_median,
    if(by_human, human_complexity, peer_complexity) AS base_complexity
FROM compared;

CREATE MACRO task_means_with(baseline := 'peers', min_peers := 3, strict := false, guarded := false) AS TABLE
SELECT
    submission, language, task_id,
    eligible_attempts, own AS mean_net, peers, peer_net, human_net, shared, peer_median
FROM _cells(baseline, min_peers, strict, guarded);

-- Binding a large view takes longer than opening the run, so it waits for the first use.
CREATE VIEW task_means WITH (DEFER_BINDING) AS FROM task_means_with();
