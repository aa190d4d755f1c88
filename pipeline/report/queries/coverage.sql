-- For each submission and board: how much was measured, why the rest was not, and what was flagged.
WITH
counted AS (
    FROM (SELECT submission, language, status, attempts, resolved FROM coverage)
    UNION ALL
    SELECT submission, language, status, count(*), NULL FROM human GROUP BY ALL
),
summed AS (
    SELECT
        submission, language,
        sum(attempts)::BIGINT AS attempts,
        coalesce(sum(attempts) FILTER (status = 'measured'), 0)::BIGINT AS measured,
        sum(resolved)::BIGINT AS resolved,
        sum(if(status = 'measured', resolved, resolved * 0))::BIGINT AS resolved_measured,
        list({'status': status, 'attempts': attempts} ORDER BY attempts DESC, status)
            FILTER (status <> 'measured') AS not_measured
    FROM counted GROUP BY submission, language
),
judged AS (SELECT submission, language, bool_or(outcome <> 'unknown') AS has_verdicts FROM attempts GROUP BY ALL),
flagged AS (
    SELECT submission, language, list({'flag': flag, 'flagged': flagged, 'unchecked': unchecked} ORDER BY flag) AS flags
    FROM _flag_counts GROUP BY submission, language
)
SELECT
    nullif(submission, _human()) AS submission, language, summed.attempts, measured,
    published.resolved AS published_resolved, published.attempts AS published_attempts,
    if(has_verdicts, summed.resolved, NULL) AS resolved,
    if(has_verdicts, resolved_measured, NULL) AS resolved_measured,
    coalesce(not_measured, []) AS not_measured,
    coalesce(flags, []) AS flags
FROM summed LEFT JOIN judged USING (submission, language) LEFT JOIN flagged USING (submission, language)
LEFT JOIN _published_rates AS published USING (submission, language)
ORDER BY language, submission NULLS FIRST
