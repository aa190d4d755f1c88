-- A repository's own changes, by who wrote them. These views are empty for any other kind of run.

CREATE VIEW _changes AS
SELECT
    *,
    CASE
        WHEN submission IN ('mixed', 'unattributed', 'bot') THEN submission
        WHEN model IS NULL THEN 'tool'
        ELSE 'model'
    END AS kind
FROM attempts
WHERE (SELECT kind = 'history' FROM run);

-- The chance that exactly k of n values lie below the true median.
CREATE MACRO _binomial(n, k) AS exp(lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) - n * ln(2));

-- The range of the sign test: no resampling, and no assumption about the shape. It takes six values.
CREATE VIEW _median_ranges AS
WITH
ordered AS (
    SELECT
        submission, language, net_units,
        row_number() OVER (PARTITION BY submission, language ORDER BY net_units) AS place,
        count(*) OVER (PARTITION BY submission, language) AS n
    FROM _changes WHERE net_units IS NOT NULL
),
chances AS (
    SELECT
        *,
        sum(_binomial(n, place - 1)) OVER (PARTITION BY submission, language ORDER BY place) AS median_is_lower,
        sum(_binomial(n, place)) OVER (PARTITION BY submission, language ORDER BY place DESC) AS median_is_higher
    FROM ordered
)
SELECT
    submission, language,
    max(net_units) FILTER (median_is_lower <= 0.025) AS median_low,
    min(net_units) FILTER (median_is_higher <= 0.025) AS median_high
FROM chances GROUP BY submission, language;

CREATE VIEW history_summary AS
SELECT
    submission, language, kind,
    count(*) AS changes,
    count(net_units) AS measured,
    count(*) FILTER (status = 'out_of_scope') AS out_of_scope,
    count(*) FILTER (status NOT IN ('measured', 'out_of_scope')) AS unmeasured,
    median(net_units) AS median_net,
    min(median_low) AS median_low,
    min(median_high) AS median_high,
    quantile_cont(net_units, 0.25) AS q1_net,
    quantile_cont(net_units, 0.75) AS q3_net,
    sum(net_units)::BIGINT AS total_net,
    median(churn) AS median_churn,
    sum(churn)::BIGINT AS total_churn,
    median(complexity_delta) AS median_complexity,
    sum(complexity_delta)::BIGINT AS total_complexity,
    -- Null where no check was made at all, which is not the same as clean.
    sum((len(flags) > 0)::INTEGER) FILTER (
        status = 'measured' AND len(flags_unchecked) < len(_all_flags())
    )::BIGINT AS flagged,
    count(*) FILTER (status = 'measured' AND len(flags_unchecked) > 0) AS partly_unchecked,
    min(date) AS first_date,
    max(date) AS last_date,
    if(count(duplicated_units) = measured, sum(duplicated_units), NULL)::BIGINT AS total_duplicated
FROM _changes LEFT JOIN _median_ranges USING (submission, language)
GROUP BY submission, language, kind
ORDER BY language, list_position(['model', 'tool', 'mixed', 'unattributed', 'bot'], kind), measured DESC, submission;

CREATE VIEW history_trend AS
SELECT
    submission, language, kind,
    strftime(date, '%Y-%m') AS month,
    count(*) AS changes,
    count(net_units) AS measured,
    median(net_units) AS median_net,
    quantile_cont(net_units, 0.25) AS q1_net,
    quantile_cont(net_units, 0.75) AS q3_net,
    sum(net_units)::BIGINT AS total_net,
    sum(churn)::BIGINT AS total_churn,
    sum(complexity_delta)::BIGINT AS total_complexity
FROM _changes
GROUP BY submission, language, kind, month
ORDER BY language, submission, month;
