-- The stored rows. `_stored`, `run`, `submissions` and `_published_rates` come from the manifest.
-- A name that starts with an underscore is private.

-- A row that says nothing of its checks had none of them.
CREATE VIEW _rows AS
SELECT * EXCLUDE (reuse_key) REPLACE (coalesce(flags_unchecked, _all_flags()) AS flags_unchecked) FROM _stored;

CREATE VIEW attempts AS
SELECT * EXCLUDE (files, flag_details) FROM _rows WHERE submission <> _human();

CREATE VIEW human AS
SELECT * EXCLUDE (files, flag_details) FROM _rows WHERE submission = _human() AND status <> 'missing_patch';

CREATE VIEW files AS
SELECT submission, task_id, attempt, language, unnest(files, recursive := true)
FROM _stored WHERE submission <> _human();

CREATE VIEW human_files AS
SELECT submission, task_id, attempt, language, unnest(files, recursive := true)
FROM _stored WHERE submission = _human();

CREATE VIEW flags AS
SELECT submission, task_id, attempt, language, unnest(flag_details, recursive := true)
FROM _stored WHERE submission <> _human();

CREATE VIEW human_flags AS
SELECT submission, task_id, attempt, language, unnest(flag_details, recursive := true)
FROM _stored WHERE submission = _human();

CREATE VIEW tasks AS
SELECT language, task_id, min(repo) AS repo, min(base_commit) AS base_commit FROM _stored GROUP BY ALL;
