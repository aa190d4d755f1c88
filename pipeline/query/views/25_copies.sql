-- Patches that repeat the reference fix, or another submission's patches. docs/flags.md and docs/ranking.md define both.

CREATE MACRO _copy_overlap() AS 0.8;

-- For each submission and task that can be judged: whether it matches the reference, and how many others do.
-- With under 3 others to judge by, it is unknown whether the task can be solved only one way.
CREATE VIEW _matches AS
SELECT
    *,
    count(*) FILTER (is_match) OVER by_task - is_match::INTEGER AS peers_matching,
    count(*) OVER by_task - 1 AS peers_judged,
    if(peers_judged >= 3, is_match AND peers_matching <= greatest(peers_judged / 4, 1), NULL) AS is_copy
FROM (
    SELECT language, submission, task_id, max(reference_overlap) >= _copy_overlap() AS is_match
    FROM _stored WHERE submission <> _human() AND reference_overlap IS NOT NULL
    GROUP BY language, submission, task_id
)
WINDOW by_task AS (PARTITION BY language, task_id);

CREATE VIEW copies AS
SELECT submission, task_id, attempt, language, reference_overlap, peers_matching
FROM _stored JOIN _matches USING (language, submission, task_id)
WHERE is_copy AND reference_overlap >= _copy_overlap()
ORDER BY submission, task_id, attempt, language;

-- A count of chance matches is taken as Poisson, at the other submissions' median rate and at least 1 in 200.
-- Matches at over a quarter of the tasks need no peers, who may be missing or be copiers too.
CREATE VIEW _copy_counts AS
WITH counted AS MATERIALIZED (
    SELECT
        language, submission, count(*) AS judged_tasks, count(*) FILTER (is_match) AS matched_tasks,
        count(is_copy) AS compared_tasks, sum(is_copy::INTEGER)::BIGINT AS copied_tasks
    FROM _matches GROUP BY language, submission
)
SELECT
    *,
    copied_tasks >= 3 AND copied_tasks > by_chance + 4 * sqrt(by_chance) OR matched_tasks > 2 + judged_tasks / 4
        AS copies_reference
FROM counted AS own, LATERAL (
    SELECT own.compared_tasks * greatest(median(other.copied_tasks / other.compared_tasks), 1 / 200) AS by_chance
    FROM counted AS other WHERE other.language = own.language AND other.submission <> own.submission
);

-- Each submission whose patches are nearly all those of one other ranked submission.
CREATE VIEW _duplicates AS
WITH
patches AS MATERIALIZED (
    SELECT language, submission, ranked, hash(language, task_id, patch_sha256) AS patch, count(*) AS uses
    FROM _stored JOIN submissions USING (submission)
    WHERE patch_sha256 IS NOT NULL AND NOT _is_empty(patch_sha256, touched_files, churn)
    GROUP BY ALL
),
-- Only for speed: pairs grow with the square of the board, and few submissions share that much with anybody.
suspects AS (
    SELECT language, submission, greatest(0.9 * sum(uses), 10) AS needed
    FROM patches JOIN (SELECT patch, count(*) AS holders FROM patches GROUP BY patch) USING (patch)
    GROUP BY language, submission HAVING sum(uses) FILTER (holders > 1) >= needed
),
pairs AS (
    SELECT own.language, own.submission, other.submission AS other, sum(own.uses) AS alike
    FROM patches AS own JOIN suspects USING (language, submission)
    JOIN patches AS other ON other.patch = own.patch AND other.submission <> own.submission
    WHERE other.ranked
    GROUP BY own.language, own.submission, other.submission HAVING alike >= min(needed)
)
SELECT language, submission, arg_min(other, (-alike, other)) AS duplicate_of FROM pairs GROUP BY language, submission;
