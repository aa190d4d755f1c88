-- The tasks of a board that the page lists. Where not all fit, those on which the solutions differ most come first.
WITH summed AS (
    SELECT
        task_id,
        min(repo) AS repo,
        min(base_commit) AS base_commit,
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
    task_id, repo, base_commit, tried, if(verdicts > 0, resolved, NULL) AS resolved,
    human_net, median_net, min_net, max_net
FROM summed
QUALIFY sum(rows) OVER (ORDER BY max_net - min_net DESC NULLS LAST, task_id) <= $max_attempts
ORDER BY task_id
