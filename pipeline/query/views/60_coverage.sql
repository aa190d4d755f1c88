-- What was and was not measured, and where the data disagrees with itself.

CREATE VIEW coverage AS
SELECT
    submission, language, status,
    count(*) AS attempts,
    count(*) FILTER (outcome = 'resolved') AS resolved,
    arg_min(concat_ws(': ', task_id, nullif(detail, '')), (task_id, attempt)) AS example
FROM attempts
GROUP BY submission, language, status
ORDER BY submission, language, status;

CREATE VIEW contradictions AS
WITH
failed_patches AS (SELECT DISTINCT task_id, patch_sha256 FROM attempts WHERE outcome = 'failed'),
judged AS (
    SELECT
        CASE
            WHEN submission = _human() THEN CASE
                WHEN status = 'out_of_scope' THEN 'reference_out_of_scope'
                WHEN status IN ('invalid_patch', 'does_not_apply') THEN 'reference_unusable'
            END
            WHEN outcome <> 'resolved' THEN NULL
            WHEN status IN ('missing_patch', 'invalid_patch') THEN 'resolved_without_diff'
            WHEN status = 'measured' AND _is_empty(patch_sha256, touched_files, churn) THEN 'resolved_without_diff'
            WHEN status = 'does_not_apply' THEN 'resolved_but_does_not_apply'
            WHEN status = 'syntax_error' THEN 'resolved_but_does_not_parse'
            WHEN failed_patches.task_id IS NOT NULL THEN 'same_patch_also_failed'
        END AS contradiction,
        submission, task_id, attempt, language, status, detail
    FROM _stored LEFT JOIN failed_patches USING (task_id, patch_sha256)
)
FROM judged
WHERE contradiction IS NOT NULL AND (SELECT kind <> 'history' FROM run)
ORDER BY contradiction, submission, task_id, attempt, language;

CREATE VIEW _references AS
SELECT
    language,
    count(*) AS reference_patches,
    count(net_units) AS measured,
    avg(net_units) AS mean_net,
    median(net_units) AS median_net,
    min(net_units) AS min_net,
    max(net_units) AS max_net
FROM human GROUP BY language ORDER BY language;

-- For each check: the rows that it flagged, and the measured ones on which it could not be made.
CREATE VIEW _flag_counts AS
WITH verdicts AS (
    SELECT submission, language, unnest(flags) AS flag, true AS flagged FROM _rows
    UNION ALL
    SELECT submission, language, unnest(flags_unchecked), false FROM _rows WHERE status = 'measured'
)
SELECT submission, language, flag, count(*) FILTER (flagged) AS flagged, count(*) FILTER (NOT flagged) AS unchecked
FROM verdicts GROUP BY submission, language, flag ORDER BY flag, submission, language;

-- What the guarded ranking does with each board's resolved, measured attempts.
CREATE VIEW _guard_counts AS
SELECT
    language,
    count(*) AS resolved,
    count(*) FILTER (list_contains(flags, 'hardcoded_test_input')) AS hardcoded,
    count(*) FILTER (net_units_guarded IS NULL) AS unguarded,
    histogram(array_to_string(flags_unchecked, ', ')) FILTER (len(flags_unchecked) > 0) AS unchecked
FROM attempts WHERE outcome = 'resolved' AND status = 'measured'
GROUP BY language ORDER BY language;
