-- The attempts and reference patches of the listed tasks, each with its largest files and definitions, and its first flags,
-- with at least one of each kind.
WITH listed AS (
    SELECT
        *,
        -- An import may know a patch's paths without their figures.
        coalesce(
            list_transform(nullif(files, []), lambda file: {
                'path': file.path, 'excluded_because': file.excluded_because, 'net_units': file.net_units
            }),
            list_transform(touched_files, lambda path: {
                'path': path,
                'excluded_because': if(list_contains(excluded_files, path), 'out of scope', NULL),
                'net_units': NULL::BIGINT
            })
        ) AS every_file
    FROM _rows
    WHERE language = $language AND task_id IN (SELECT unnest($task_ids::VARCHAR[]))
        AND NOT (submission = _human() AND status = 'missing_patch')
),
compared AS (
    SELECT submission, task_id, map_from_entries(list(DISTINCT (
        {'flag': flag, 'path': path, 'line': line, 'reason': reason}, peers_flagged
    ))) AS peers
    FROM flags WHERE language = $language GROUP BY submission, task_id
)
SELECT
    task_id, nullif(submission, _human()) AS submission, attempt, outcome, status, left(detail, 500) AS detail, repairs,
    net_units, units_added, units_deleted, complexity_delta, net_units_guarded, duplicated_units,
    len(list_filter(every_file, lambda file: file.excluded_because IS NULL)) AS counted_files,
    len(every_file) - counted_files AS uncounted_files,
    list_select(every_file, list_grade_up(list_transform(
        every_file, lambda file: (file.excluded_because IS NOT NULL, -abs(file.net_units), file.path)
    ))[:$most]) AS files,
    len(definitions) AS definition_count,
    list_transform(
        list_select(definitions, list_grade_up(list_transform(
            definitions, lambda each: (-abs(each.net_units), each.path, each.line, each.name)
        ))[:$most]),
        lambda each: {'path': each.path, 'name': each.name, 'change': each.change, 'net_units': each.net_units}
    ) AS definitions,
    flags, flags_unchecked, len(flag_details) AS flag_count,
    list_transform(
        list_filter(flag_details, lambda place, number: number <= $most
            OR number = list_position([each.flag FOR each IN flag_details], place.flag)),
        lambda place: struct_insert(place, peers_flagged := peers[place])
    ) AS flag_details
FROM listed LEFT JOIN compared USING (submission, task_id)
ORDER BY task_id, submission, attempt
