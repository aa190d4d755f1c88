-- The stored rows. `_stored`, `run`, `submissions` and `_published_rates` come from the manifest.
-- A name that starts with an underscore is private.

-- A row that says nothing of its checks had none of them.
CREATE VIEW _rows AS
SELECT
    * EXCLUDE (reuse_key) REPLACE (coalesce(flags_unchecked, _all_flags()) AS flags_unchecked),
    (SELECT kind = 'import' FROM run) OR (SELECT kind = 'merge' FROM run) AND reuse_key IS NULL AS imported
FROM _stored;

-- A patch that names no file. An imported row may show it only by its hash, or not at all.
CREATE MACRO _is_empty(patch_sha256, touched_files, churn) AS
coalesce(patch_sha256 = sha256('') OR churn = 0 AND len(touched_files) = 0, false);

CREATE VIEW attempts AS
SELECT * EXCLUDE (files, flag_details, definitions, roles) FROM _rows WHERE submission <> _human();

CREATE VIEW human AS
SELECT * EXCLUDE (files, flag_details, definitions, roles)
FROM _rows WHERE submission = _human() AND status <> 'missing_patch';

CREATE VIEW files AS
SELECT submission, task_id, attempt, language, unnest(files, recursive := true)
FROM _stored WHERE submission <> _human();

CREATE VIEW human_files AS
SELECT submission, task_id, attempt, language, unnest(files, recursive := true)
FROM _stored WHERE submission = _human();

CREATE VIEW definitions AS
SELECT submission, task_id, attempt, language, unnest(definitions, recursive := true)
FROM _stored WHERE submission <> _human();

CREATE VIEW human_definitions AS
SELECT submission, task_id, attempt, language, unnest(definitions, recursive := true)
FROM _stored WHERE submission = _human();

CREATE VIEW roles AS
SELECT submission, task_id, attempt, language, unnest(roles, recursive := true)
FROM _stored WHERE submission <> _human();

CREATE VIEW human_roles AS
SELECT submission, task_id, attempt, language, unnest(roles, recursive := true)
FROM _stored WHERE submission = _human();

CREATE VIEW flags AS
SELECT *, count(DISTINCT submission) OVER (PARTITION BY language, task_id, flag, path, reason) - 1 AS peers_flagged
FROM (
    SELECT submission, task_id, attempt, language, unnest(flag_details, recursive := true)
    FROM _stored WHERE submission <> _human()
);

CREATE VIEW human_flags AS
SELECT submission, task_id, attempt, language, unnest(flag_details, recursive := true)
FROM _stored WHERE submission = _human();

CREATE VIEW tasks AS
SELECT language, task_id, min(repo) AS repo, min(base_commit) AS base_commit FROM _stored GROUP BY ALL;
