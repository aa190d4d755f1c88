-- What a ratio is made of. docs/explain.md defines each figure.

CREATE MACRO _eligible(strict) AS TABLE
SELECT language, submission, task_id, attempt, definitions, roles, duplicated_units
FROM _sized(strict, false) JOIN _stored USING (language, submission, task_id, attempt)
WHERE size IS NOT NULL AND (_stored.outcome = 'resolved' OR submission = _human());

-- One that moved is not new: the attempt deletes one of its name that was at least half as large.
CREATE MACRO _new_units(definitions) AS list_sum([0] || [
    d.net_units FOR d IN definitions IF d.change = 'new' AND d.name <> '(module)' AND [] = [
        1 FOR gone IN definitions IF gone.change = 'deleted' AND 2 * gone.units_deleted >= d.units_added
            AND split_part(gone.name, '.', -1) = split_part(d.name, '.', -1)
    ]
]);

-- Over a submission's shared tasks: its units of each part, the baseline's, and their difference as a share of all the
-- baseline's units. The parts are the roles, and two kinds of code that cut across them. One unknown row makes it null.
CREATE MACRO _parts(baseline, min_peers, strict) AS TABLE
WITH
means AS MATERIALIZED (
    SELECT language, submission, task_id, part, if(count(units) = count(*), sum(units) / count(*), NULL) AS own
    FROM (
        SELECT
            language, submission, task_id,
            unnest(['new_definitions', 'repeated_code'] || _all_roles()) AS part,
            unnest(list_concat([_new_units(definitions), duplicated_units], [r.net_units FOR r IN roles])) AS units
        FROM _eligible(strict)
    )
    GROUP BY language, submission, task_id, part
),
totals AS (
    SELECT
        language, task_id, part,
        _sum(if(ranked, own, 0)) AS total, min(own) FILTER (submission = _human()) AS human_own
    FROM means LEFT JOIN submissions USING (submission)
    GROUP BY language, task_id, part
)
SELECT
    submission, language, part,
    _sum(means.own) AS own_units,
    _sum(if(by_human, human_own, (total - if(ranked, means.own, 0)) / peers)) AS base_units,
    _ratio(own_units - base_units, _sum(base)) AS excess
FROM _cells(baseline, min_peers, strict, false)
JOIN means USING (language, submission, task_id)
JOIN totals USING (language, task_id, part)
WHERE shared
GROUP BY submission, language, part;

CREATE MACRO ratio_parts_with(baseline := 'peers', min_peers := 3, strict := false) AS TABLE
SELECT submission, language, part AS role, excess
FROM _parts(baseline, min_peers, strict) WHERE list_contains(_all_roles(), part)
ORDER BY submission, language, list_position(_all_roles(), part);

CREATE VIEW ratio_parts WITH (DEFER_BINDING) AS FROM ratio_parts_with();

-- The shared tasks at which a submission lies furthest from its baseline, to the side on which its ratio lies. With each,
-- the definition whose size it changes most there, as a mean over its eligible attempts.
CREATE MACRO _heaviest_tasks(baseline, min_peers, strict, most) AS TABLE
WITH
cells AS MATERIALIZED (FROM _cells(baseline, min_peers, strict, false) WHERE shared),
sums AS (SELECT submission, language, _sum(own) AS own_sum, _sum(base) AS base_sum FROM cells GROUP BY ALL),
heaviest AS (
    SELECT
        submission, language, task_id, eligible_attempts AS attempts,
        own AS own_units, base AS base_units, _ratio(own - base, base_sum) AS excess,
        round(if(own_sum < base_sum, base - own, own - base), 9) AS weight
    FROM cells JOIN sums USING (submission, language)
    WHERE weight > 0
    QUALIFY row_number() OVER (PARTITION BY submission, language ORDER BY weight DESC, task_id) <= most
),
changed AS (
    SELECT submission, language, task_id, d.path, d.name, d.change, sum(d.net_units) / min(attempts) AS mean_net
    FROM _eligible(strict) JOIN heaviest USING (submission, language, task_id), unnest(definitions) AS each(d)
    GROUP BY ALL HAVING round(mean_net) <> 0
),
largest AS (
    SELECT submission, language, task_id, arg_min(
        {'path': path, 'name': name, 'change': change, 'net_units': round(mean_net)::BIGINT},
        (-abs(mean_net), path, name, change)
    ) AS definition
    FROM changed GROUP BY ALL
)
SELECT * EXCLUDE (weight) FROM heaviest LEFT JOIN largest USING (submission, language, task_id)
ORDER BY submission, language, weight DESC, task_id;
