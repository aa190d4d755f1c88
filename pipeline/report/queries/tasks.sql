-- The tasks of a board that the page lists. Where not all fit, those on which the solutions differ most come first.
-- Of a history, the flagged changes do, then the latest.
WITH summed AS (
    SELECT
        task_id,
        min(repo) AS repo,
        min(base_commit) AS base_commit,
        left(min(subject), 200) AS subject,
        min(date) AS latest,
        bool_or(len(flags) > 0) IS TRUE AS flagged,
        count(*) AS rows,
        count(*) FILTER (submission <> _human()) AS tried,
        count(*) FILTER (submission <> _human() AND outcome <> 'unknown') AS verdicts,
        count(*) FILTER (submission <> _human() AND outcome = 'resolved') AS resolved,
        min(net_units) FILTER (submission = _human()) AS human_net,
        median(net_units) FILTER (submission <> _human() AND outcome = 'resolved') AS median_net,
        min(net_units) FILTER (submission <> _human() AND outcome = 'resolved') AS min_net,
        max(net_units) FILTER (submission <> _human() AND outcome = 'resolved') AS max_net
    FROM _stored WHERE language = $language
    GROUP BY task_id
)
SELECT
    task_id, repo, base_commit, subject, strftime(latest, '%Y-%m-%d %H:%M') AS date,
    tried, if(verdicts > 0, resolved, NULL) AS resolved,
    human_net, median_net, min_net, max_net, row_number() OVER by_interest AS priority
FROM summed
WINDOW by_interest AS (
    ORDER BY if((SELECT kind = 'history' FROM run), 0, max_net - min_net) DESC NULLS LAST,
        flagged DESC, latest DESC, task_id
)
QUALIFY sum(rows) OVER by_interest <= $max_attempts
ORDER BY latest DESC, task_id
